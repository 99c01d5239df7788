"""Text as outlines, in the bold DejaVu Sans that matplotlib brings to every machine."""

from functools import cache
from pathlib import Path
from threading import Lock

import numpy as np
import shapely
from matplotlib import get_data_path
from matplotlib.font_manager import FontProperties, get_font
from matplotlib.path import Path as Curve
from matplotlib.textpath import TextToPath
from shapely import Geometry, affinity

FONT_FILE = Path(get_data_path(), "fonts", "ttf", "DejaVuSans-Bold.ttf")
CAPITAL_HEIGHT = 0.729 * TextToPath.FONT_SCALE
LEAST_LABEL_MM = 2.0
_FONT_IN_USE = Lock()


def missing_letters(text: str) -> str:
    """The characters that the font can't draw."""
    with _FONT_IN_USE:
        font = get_font(FONT_FILE)
        return "".join(letter for letter in text if not font.get_char_index(ord(letter)))


@cache
def text_shape(text: str) -> Geometry:
    """One line about the origin, with capitals 1 high. What the font lacks becomes '?'."""
    text = text.translate(dict.fromkeys(map(ord, missing_letters(text)), "?"))
    with _FONT_IN_USE:
        points, codes = TextToPath().get_text_path(FontProperties(fname=FONT_FILE), text)
    if not len(points):
        return shapely.Polygon()
    loops = [
        shapely.Polygon(loop) for loop in Curve(points, codes).to_polygons() if np.size(loop) > 6
    ]
    ink, counters = (
        shapely.union_all([loop.buffer(0) for loop in loops if loop.exterior.is_ccw == inner])
        for inner in (False, True)
    )
    shape = (ink - counters).simplify(0.01 * CAPITAL_HEIGHT)
    middle = np.reshape(shape.bounds, (2, 2)).mean(0)
    return shapely.transform(shape, lambda xy: (xy - middle) / CAPITAL_HEIGHT)


def fitted_text(text: str, width_mm: float, height_mm: float) -> Geometry:
    """As large as fits the box, about the origin."""
    shape = text_shape(text)
    if shape.is_empty:
        return shape
    _, _, right, top = shape.bounds
    size = min(width_mm / (2 * right), height_mm / max(1, 2 * top))
    return affinity.scale(shape, size, size, origin=(0, 0))


def label(text: str, width_mm: float, height_mm: float, x: float, y: float) -> Geometry:
    """Text centred on a point, cut short where it would be too small to read."""
    text = " ".join(text.split())[: int(width_mm)]
    while len(text) > 1 and 2 * text_shape(text).bounds[2] * LEAST_LABEL_MM > width_mm:
        text = text[:-1]
    return affinity.translate(fitted_text(text, width_mm, height_mm), x, y)
