"""Flat shapes: SVG at full size for cutting foil, and WKT in."""

from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import shapely
from shapely import Geometry

from fabkit.core.errors import FabkitError
from fabkit.fabrication.solids import rings
from fabkit.formats.files import damage_named
from fabkit.formats.text import read_texts

MARGIN_MM = 2.0


def outline_svg(shape: Geometry, title: str) -> str:
    """Seen from the detector, one unit to the millimetre. The filled area is foil to keep."""
    left, bottom, right, top = shape.bounds
    width, height = right - left + 2 * MARGIN_MM, top - bottom + 2 * MARGIN_MM
    loops = ("M" + "L".join(f"{x:.3f} {0 - y:.3f}" for x, y in ring) + "Z" for ring in rings(shape))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.3f}mm" height="{height:.3f}mm" '
        f'viewBox="{left - MARGIN_MM:.3f} {-top - MARGIN_MM:.3f} {width:.3f} {height:.3f}">\n'
        f"<title>{escape(title)}</title>\n"
        '<path fill="#ccc" fill-rule="evenodd" stroke="#f00" stroke-width="0.05" '
        f'd="{"".join(loops)}"/>\n</svg>\n'
    )


def read_outline(path: Path) -> Geometry:
    """Polygons in millimetres about the axis, as `shape.wkt` spells them."""
    text = "".join(read_texts(path).values()).rstrip("\0")
    with (
        damage_named(path, "an outline in WKT, such as POLYGON ((...))"),
        np.errstate(all="ignore"),
    ):
        shape = shapely.from_wkt(text)
    if not np.isfinite(shapely.get_coordinates(shape)).all():
        raise FabkitError(f"{path}: a coordinate is not a finite number")
    return shape
