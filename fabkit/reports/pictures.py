"""Scans as pictures. Nothing here feeds a number."""

from typing import TYPE_CHECKING

import numpy as np

from fabkit.core.scan import Scan

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

COLOURS, UNMEASURED_COLOUR, INK = "inferno", "#8fa3b8", "#1c2430"


def stretch_contrast(image: np.ndarray, saturated: float = 0.01) -> np.ndarray:
    """For display only: 0 to 1, with the darkest and brightest 1 % saturated. NaN stays NaN."""
    image = np.asarray(image, float)
    known = image[np.isfinite(image)]
    if not known.size:
        return image
    low, high = np.quantile(known, [saturated, 1 - saturated])
    if high <= low:
        low, high = known.min(), known.max()
    return np.clip((image - low) / ((high - low) or 1), 0, 1)


def _shown(scan: Scan) -> np.ndarray:
    """Stretched values, with lagging lines slid to where they belong."""
    values = scan.values.copy()
    for lines, axis, lags in (
        (values, scan.x_mm, scan.lag_x_mm),
        (values.T, -scan.y_mm, -scan.lag_y_mm),
    ):
        for line, lag in zip(lines, np.ravel(lags) if np.ndim(lags) else (), strict=False):
            line[:] = np.interp(axis, axis + lag, line)
    return stretch_contrast(values)


def draw_scan(axes: "Axes", scan: Scan, title: str = "") -> "AxesImage":
    from matplotlib import colormaps

    colours = colormaps[COLOURS].with_extremes(bad=UNMEASURED_COLOUR)
    axes.set(xlabel="x, mm", ylabel="y, mm")
    axes.set_title(title, parse_math=False, fontsize=10)
    return axes.imshow(_shown(scan), colours, extent=scan.extent_mm, vmin=0, vmax=1)


def thumbnail_png(scan: Scan, most: int = 120) -> bytes:
    """One pixel a point and no axes, which is quick enough for a thousand scans."""
    import io

    from matplotlib import colormaps
    from PIL import Image

    colours = colormaps[COLOURS].with_extremes(bad=UNMEASURED_COLOUR)
    buffer = io.BytesIO()
    Image.fromarray(colours(_shown(scan.binned(most)), bytes=True)[..., :3]).save(buffer, "PNG")
    return buffer.getvalue()
