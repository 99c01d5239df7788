"""The objects and diffusers that a design asks for, by name."""

import math
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import shapely
from shapely import Geometry

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.core.handwriting import DIGIT_STROKES
from fabkit.core.stack import Stack
from fabkit.core.targets import parse_bars
from fabkit.fabrication import stencils
from fabkit.fabrication.lettering import fitted_text, missing_letters

PAPER_DIGITS, PAPER_PERIODS_MM, PAPER_OBJECT_MM = "027", (10.8, 12.0), 48.0
KINDS = "digit:2, mnist:17, text:THz, bars:12, bars:8@45, image:FILE or outline:FILE.wkt"
MAX_NAME, MAX_TEXT, MAX_PICTURE_SIDE = 40, 100, 1500
Picture: TypeAlias = Geometry | np.ndarray
"""An outline in millimetres about the axis, or a picture that is bright where it is open."""


def safe_name(text: str) -> str:
    """Fit for a file's name on any system."""
    return re.sub(r"[^A-Za-z0-9.+-]+", "_", text)[:MAX_NAME].strip("_.")


def default_objects(design: Design) -> list[str]:
    scale = design.object_side_mm / PAPER_OBJECT_MM
    periods = dict.fromkeys(round(period * scale, 1) for period in PAPER_PERIODS_MM)
    return [f"digit:{digit}" for digit in PAPER_DIGITS] + [f"bars:{mm:g}" for mm in periods]


def object_name(spec: str) -> str:
    kind, _, value = (word.strip() for word in spec.partition(":"))
    if kind.lower() in ("image", "outline"):
        value = Path(value).stem
    return "object_" + safe_name(f"{kind.lower()}_{value.replace('@', '_at_')}")


def _picture(spec: str, design: Design, folder: Path, mnist: Callable[[], np.ndarray]) -> Picture:
    kind, _, value = (word.strip() for word in spec.partition(":"))
    side, path = design.object_side_mm, folder / value
    match kind.lower():
        case "digit" if value in DIGIT_STROKES:
            return stencils.digit_shape(value, side)
        case "bars" if bars := parse_bars(spec):
            return stencils.bars_shape(*bars)
        case "text" if 0 < len(value) <= MAX_TEXT:
            if missing := missing_letters(value):
                raise FabkitError(f"the font has no {missing!r}; draw it and use image:FILE")
            return fitted_text(value, side, side * 0.62)
        case "mnist" if value.isdecimal():
            if int(value) >= len(mnist()):
                raise FabkitError(f"the test digits are numbered 0 to {len(mnist()) - 1}")
            return mnist()[int(value)]
        case "image":
            from fabkit.formats.images import read_image

            return read_image(path if path.exists() else value)
        case "outline":
            from fabkit.formats.outlines import read_outline

            return read_outline(path if path.exists() else Path(value))
    raise FabkitError(f"write one of {KINDS}")


def _opening(picture: Picture, design: Design) -> Geometry:
    if isinstance(picture, np.ndarray):
        stride = math.ceil(max(picture.shape, default=1) / MAX_PICTURE_SIDE)
        picture = picture[::stride, ::stride] if picture.ndim == 2 else picture
        picture = stencils.image_shape(picture, design.object_side_mm)
    return stencils.printable_opening(picture, design)


def stencil_openings(
    design: Design,
    extra: Mapping[str, Picture] | None = None,
    *,
    folder: Path = Path(),
    data: str | Path = "mnist",
    only: str | None = None,
) -> tuple[dict[str, Geometry], list[str]]:
    """Each stencil's opening as built, and a warning for each default that is too fine to print.

    Files are looked for in `folder` first. With `only`, the other openings are left empty.
    """

    @cache
    def mnist() -> np.ndarray:
        from fabkit.formats.objects import read_mnist

        return read_mnist(data, test=True)

    asked = design.parts.objects
    wanted: list[tuple[str, str, Callable[[], Picture], bool]] = [
        (object_name(spec), spec, partial(_picture, spec, design, folder, mnist), asked is None)
        for spec in dict.fromkeys(default_objects(design) if asked is None else asked)
    ]
    given = extra or {}
    wanted += [
        (f"object_{safe_name(key)}", key, partial(given.__getitem__, key), False) for key in given
    ]
    for name, shape in (
        ("pinhole", stencils.pinhole_shape),
        ("crosshair", stencils.crosshair_shape),
    ):
        wanted.append((name, name, partial(shape, design), design.parts.pinhole_mm is None))

    openings: dict[str, Geometry] = {}
    warnings = []
    for stem, spec, picture, is_default in wanted:
        # Windows and macOS take text:a and text:A for one file.
        name, copy = stem, 1
        while name.lower() in map(str.lower, openings):
            copy += 1
            name = f"{stem}_{copy}"
        try:
            openings[name] = (
                _opening(picture(), design) if only in (None, name) else shapely.Polygon()
            )
        except FabkitError as error:
            if not is_default:
                raise FabkitError(f"object '{spec}': {error}") from None
            warnings.append(f"{name} is left out: {error}")
    return openings, warnings


def diffuser_seeds(stack: Stack) -> dict[str, int]:
    """By name. Layers that were not trained here have met no diffuser, so they get no K."""
    known, seeds = stack.known_diffuser_seeds, dict[str, int]()
    for spec in stack.design.parts.diffusers:
        if own := re.fullmatch(r"([A-Za-z0-9][\w-]{0,19}):(\d{1,18})", spec, re.ASCII):
            name, seed = own[1], int(own[2])
        elif not re.fullmatch(r"[KB][1-9]\d{0,8}", spec, re.ASCII):
            raise FabkitError(
                f"parts.diffusers: '{spec}' is none of K1, K2, ..., B1, B2, ..., NAME:SEED"
            )
        elif spec[0] == "B":
            name, seed = spec, int(spec[1:])
        elif int(spec[1:]) <= len(known):
            name, seed = spec, known[int(spec[1:]) - 1]
        else:
            continue
        if name.lower() in map(str.lower, seeds):
            raise FabkitError(f"parts.diffusers: two diffusers are called {name}")
        seeds[name] = seed
    if not seeds:
        raise FabkitError(f"parts.diffusers: these layers know {len(known)} diffusers; ask for B1")
    return seeds
