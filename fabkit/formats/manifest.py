"""A kit's manifest: what each part is, where it goes and what it was made from."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError, computed_field

from fabkit.core.errors import FabkitError
from fabkit.fabrication.compensation import Compensation
from fabkit.fabrication.shape import Shape
from fabkit.formats.atomic import write_text

MANIFEST_FILE, FORMAT_VERSION = "manifest.json", 1
MAX_MANIFEST_BYTES = 20_000_000
CONVENTIONS = (
    "Millimetres. Light travels along +z, y is up, and the diffuser's plane is z = 0. "
    "A plate's datum is its flat face, z = 0 in its file, which looks at the source. "
    "A placement takes the printed part, its compensation undone, to the assembly."
)
Row = tuple[float, float, float, float]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Entry(Record):
    """One printed part."""

    name: Annotated[str, Field(pattern=r"^\w[\w.+-]*$")]
    role: str
    about: str
    sha256: str
    design_sha256: str
    triangles: int
    shape: Shape
    compensation: Compensation
    placement: tuple[Row, Row, Row, Row] | None
    fitted: bool
    seed: NonNegativeInt | None = None
    pit_pixels: int | None = None
    pillar_pixels: int | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def file(self) -> str:
        return stl_file(self.name)


class Purchase(Record):
    count: int
    description: str


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    made_by: str
    conventions: str = CONVENTIONS
    design_name: str
    design_sha256: str
    """Of design.toml, beside the manifest."""
    detector_z_mm: float
    unwrapped_diffuser_mm: tuple[float, float] | None
    """Mean and greatest thickness, where the diffusers are not wrapped."""
    parts: list[Entry]
    bought: list[Purchase]

    @property
    def diffuser_seeds(self) -> dict[str, int]:
        """By short name, such as B1."""
        return {
            part.name.removeprefix("diffuser_"): part.seed
            for part in self.parts
            if part.seed is not None
        }


def stl_file(name: str) -> str:
    return f"stl/{name}.stl"


def diffuser_file(name: str) -> str:
    """The thickness that a diffuser should have, as thickness.npy holds the layers'."""
    return f"diffusers/{name}.npy"


def write_manifest(kit: Path, manifest: Manifest) -> None:
    write_text(kit / MANIFEST_FILE, manifest.model_dump_json(indent=1) + "\n", force=True)


def read_manifest(kit: Path) -> Manifest:
    path = kit / MANIFEST_FILE
    if not path.is_file():
        raise FabkitError(
            f"{kit}: not a kit, for it has no {MANIFEST_FILE}; `fabkit build` makes one"
        )
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise FabkitError(f"{path}: over {MAX_MANIFEST_BYTES:,} bytes, so not a manifest")
    try:
        values = json.loads(path.read_bytes())
        if (version := values["format_version"]) == FORMAT_VERSION:
            return Manifest.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise FabkitError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise FabkitError(f"{path}: damaged ({error})") from None
    raise FabkitError(f"{path}: written in format {version} by a newer fabkit; upgrade")
