"""Studies that the paper lacks: plates against screens, and objects unlike the training data."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fabkit.core.grid import Grid
from fabkit.core.targets import bar_target
from fabkit.reports.image_grid import image_grid, pcc_captions
from fabkit.training import judge
from fabkit.training.bench import Model
from fabkit.workflows.evaluate import load_objects
from fabkit.workflows.studies.periods import PERIODS_OF_THE_SIDE
from fabkit.workflows.studies.result import Claim, Findings, Study, Value
from fabkit.workflows.studies.setting import StudySetting

DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")
LETTERS, PICTURE_SIDE, SHOWN = "AEKRSTHM", 112, 4
MODELS: tuple[Model, ...] = ("thin", "printed")


def printing(setting: StudySetting) -> Study:
    fields, objects = (
        setting.sizes.printed_fields,
        setting.shown(SHOWN),
    )
    bare = setting.mean(setting.best("thin"), model="none", fields=fields)
    values, rows, pcc = [Value("PCC, no layers", bare.pcc)], {}, {}
    for trained in MODELS:
        stack = setting.best(trained)
        for model in MODELS:
            mean, name = (
                setting.mean(stack, model=model, fields=fields),
                f"trained {trained}, scored {model}",
            )
            values.append(Value(f"PCC, {name}", mean.pcc, note=f"efficiency {mean.efficiency:.3g}"))
            rows[name.replace(", ", ",\n")] = setting.images(
                stack, objects, setting.new_diffusers[:1] * SHOWN, model
            )
            pcc[trained, model] = mean.pcc
    findings = Findings(
        "Thin screens against printed plates",
        f"The same {fields} objects and new diffusers in every case. Only plates can be made.",
        values,
        [
            Claim(
                "As plates, layers trained as plates are above those trained as screens",
                pcc["printed", "printed"] > pcc["thin", "printed"],
            )
        ],
    )
    captions = {name: pcc_captions(judge.pcc_of(images, objects)) for name, images in rows.items()}
    return findings, image_grid({"object": objects} | rows, [""] * SHOWN, captions)


def _letter(letter: str) -> np.ndarray:
    font = ImageFont.load_default(0.9 * PICTURE_SIDE)
    picture = Image.new("L", (PICTURE_SIDE, PICTURE_SIDE))
    ImageDraw.Draw(picture).text((PICTURE_SIDE / 2,) * 2, letter, 255, font, "mm", stroke_width=1)
    return np.asarray(picture) / 255


def _families(setting: StudySetting) -> dict[str, np.ndarray]:
    grid = Grid(rows=PICTURE_SIDE, columns=PICTURE_SIDE, pitch_mm=1)
    bars = [
        bar_target(grid, share * PICTURE_SIDE, angle)
        for share in PERIODS_OF_THE_SIDE[::-1]
        for angle in (0, 90)
    ]
    families = {"letters": np.array([_letter(one) for one in LETTERS]), "bars": np.array(bars)}
    if setting.fashion or DEBIAN_FASHION.is_dir():
        clothes = load_objects(setting.fashion or DEBIAN_FASHION, test=True)
        families["Fashion-MNIST"] = clothes.sample(setting.sizes.printed_fields)
    return families


def unlike(setting: StudySetting) -> Study:
    families, fields, values = _families(setting), setting.sizes.printed_fields, []
    objects = np.array(
        [one for pictures in families.values() for one in setting.placed(pictures[:2])]
    )
    ways: dict[str, tuple[str, Model]] = {
        "no layers": ("thin", "none"),
        "thin screens": ("thin", "thin"),
        "printed plates": ("printed", "printed"),
    }
    rows = {}
    for name, (trained, model) in ways.items():
        stack = setting.best(trained)
        rows[name] = setting.images(stack, objects, setting.new_diffusers[:1] * len(objects), model)
        for family, pictures in families.items():
            mean = setting.mean(stack, model=model, pictures=pictures, fields=fields)
            values.append(Value(f"PCC, {family}, {name}", mean.pcc))
    method = (
        "The screens and the plates are each trained for their own model, and meet new diffusers."
    )
    if "Fashion-MNIST" not in families:
        method += " Fashion-MNIST is left out: install dataset-fashion-mnist, or pass --fashion."
    captions = {name: pcc_captions(judge.pcc_of(images, objects)) for name, images in rows.items()}
    findings = Findings(
        "Objects unlike the training data", method, sorted(values, key=lambda one: one.what), []
    )
    return findings, image_grid({"object": objects} | rows, [""] * len(objects), captions)
