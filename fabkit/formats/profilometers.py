"""Binary height maps from profilometers, with heights in mm."""

import struct
import zipfile
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.formats.files import check_size, damage_named
from fabkit.formats.headings import MM_PER_UNIT, plain_unit

ZYGO_MARKS = (b"\x88\x1b\x03\x6f", b"\x88\x1b\x03\x70", b"\x88\x1b\x03\x71")
ZYGO_COUNTS_A_FRINGE, ZYGO_INVALID = (4096, 32768, 131072), 2147483640
X3P_TYPES = {"I": "<i2", "L": "<i4", "F": "<f4", "D": "<f8"}
MAX_XML_BYTES = 200_000_000
LIBRARY_SUFFIXES = (
    *(".gwy", ".vk4", ".vk6", ".vk7", ".zon", ".datx", ".opd", ".opdx"),
    *(".plu", ".plux", ".sur", ".al3d", ".lext", ".frt"),
)

HeightMap = tuple[np.ndarray, float, float]
"""Heights with the top row first, and the steps along x and y, which are 0 if unknown."""


def _zygo(path: Path) -> HeightMap:
    """MetroPro: a big-endian header, the camera's frames, then phase in fractions of a fringe."""
    content = path.read_bytes()
    (header_bytes,) = struct.unpack_from(">i", content, 6)
    frame_bytes, _, _, columns, rows = struct.unpack_from(">i4H", content, 60)
    scale, wavelength_m, _, obliquity, _, pixel_m = struct.unpack_from(">6f", content, 164)
    (resolution,) = struct.unpack_from(">H", content, 218)
    counts = np.frombuffer(content, ">i4", rows * columns, header_bytes + frame_bytes)
    mm_a_count = 1e3 * wavelength_m * scale * obliquity / ZYGO_COUNTS_A_FRINGE[resolution]
    heights = np.where(counts < ZYGO_INVALID, counts * mm_a_count, np.nan)
    return heights.reshape(rows, columns), pixel_m * 1e3, pixel_m * 1e3


def _x3p(path: Path) -> HeightMap:
    """ISO 25178-72, also when it has been unpacked and zipped again under a folder."""
    with zipfile.ZipFile(path) as archive:
        main = min((n for n in archive.namelist() if PurePosixPath(n).name == "main.xml"), key=len)
        root = ElementTree.fromstring(archive.open(main).read(MAX_XML_BYTES))

        def text(tags: str) -> str:
            return (root.findtext(".//{*}" + tags.replace("/", "/{*}")) or "").strip()

        def member(link: str, size: int) -> bytes:
            return archive.open(str(PurePosixPath(main).parent / link.replace("\\", "/"))).read(
                size
            )

        shape = int(text("SizeY")), int(text("SizeX"))
        check_size(path, shape)
        if text("CX/AxisType") == "A" or text("CY/AxisType") == "A" or int(text("SizeZ") or 1) > 1:
            raise FabkitError(
                f"{path}: a point cloud or several layers; export one gridded surface"
            )
        count, kind = shape[0] * shape[1], X3P_TYPES[text("CZ/DataType") or "D"]
        if link := text("PointDataLink"):
            heights = np.frombuffer(member(link, count * 8), kind, count).astype(float)
        else:
            heights = np.array([float(d.text or "nan") for d in root.iterfind(".//{*}Datum")])
        if link := text("ValidPointsLink"):
            bits = np.frombuffer(member(link, count // 8 + 1), np.uint8)
            heights[np.unpackbits(bits, count=count, bitorder="little") == 0] = np.nan
    metres = heights * float(text("CZ/Increment") or 1) + float(text("CZ/Offset") or 0)
    step_x, step_y = (float(text(f"{axis}/Increment")) * 1e3 for axis in ("CX", "CY"))
    return 1e3 * metres.reshape(shape)[:: 1 if text("Origin") == "NW" else -1], step_x, step_y


def _by_library(path: Path) -> HeightMap:
    try:
        from SurfaceTopography import read_topography
    except ImportError:
        raise FabkitError(
            f"{path}: reading {path.suffix} needs `pip install 'fabkit-optics[surfaces]'`; or "
            "export the map as X3P or CSV"
        ) from None
    surface = read_topography(str(path))
    scale = MM_PER_UNIT[plain_unit(surface.unit)]
    heights: np.ndarray = np.ma.filled(np.ma.asarray(surface.heights(), float), np.nan).T
    return heights * scale, surface.pixel_size[0] * scale, surface.pixel_size[1] * scale


def read_profilometer(path: Path) -> HeightMap | None:
    """None if the file is of none of these kinds."""
    with path.open("rb") as file:
        start = file.read(4)
    if start in ZYGO_MARKS:
        kind, reader = "a Zygo MetroPro map", _zygo
    elif path.suffix.lower() == ".x3p":
        kind, reader = "an X3P surface", _x3p
    elif path.suffix.lower() in LIBRARY_SUFFIXES:
        kind, reader = "a height map", _by_library
    else:
        return None
    with damage_named(path, kind):
        return reader(path)
