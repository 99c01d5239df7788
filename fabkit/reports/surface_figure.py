"""A height map, and where it departs from its design."""

import numpy as np
from matplotlib.figure import Figure

from fabkit.core.scan import Scan
from fabkit.reports.pictures import UNMEASURED_COLOUR

SHOWN_POINTS_A_SIDE = 480


def surface_figure(levelled: Scan, error: Scan | None = None) -> Figure:
    """Both in mm: the map without its tilt, and the residual on the part's pixels."""
    panels = [(levelled, "Map, levelled", "viridis")]
    if error:
        rows, columns = (slice(at.min(), at.max() + 2) for at in np.nonzero(error.measured))
        error = error.part(rows, columns)
        panels.append((error, "On the part: residual after gain and warp", "RdBu_r"))
    figure = Figure((5.6 * len(panels), 4.5), layout="constrained")
    for axes, (scan, title, colours) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        microns = 1e3 * scan.binned(SHOWN_POINTS_A_SIDE).values
        low, high = np.nanquantile(microns, [0.005, 0.995])
        if scan is error:
            low, high = -max(-low, high), max(-low, high)
        image = axes.imshow(microns, colours, extent=scan.extent_mm, vmin=low, vmax=high)
        axes.set(title=title, xlabel="x, mm", ylabel="y, mm", facecolor=UNMEASURED_COLOUR)
        figure.colorbar(image, label="µm", shrink=0.85)
    return figure
