"""The resin's index and extinction from the coupon's slabs."""

from dataclasses import asdict
from pathlib import Path

from fabkit.core.errors import FabkitError, naming
from fabkit.formats.slab_table import read_slabs
from fabkit.metrology.slabs import fit_material
from fabkit.workflows.measure import Figures
from fabkit.workflows.sources import Source, load_design

POOR_FIT = 0.2


def measure_material(
    path: str | Path, design: Source = "form3", wavelength_mm: float | None = None
) -> Figures:
    """What the slabs determine, with the lines for the design file."""
    design = load_design(design)
    wavelength_mm = design.wavelength_mm if wavelength_mm is None else wavelength_mm
    if not 0.05 <= wavelength_mm <= 100:
        raise FabkitError(f"--wavelength takes 0.05 to 100 mm, not {wavelength_mm:g}")
    slabs = read_slabs(path)
    with naming(path):
        fit = fit_material(slabs, wavelength_mm, design.material.index)
        if fit.rms_residual > POOR_FIT:
            raise FabkitError(
                f"no material fits these slabs at {wavelength_mm:g} mm (rms misfit "
                f"{fit.rms_residual:.2f}); check the wavelength, thicknesses and headings, and add "
                "the open beam as a row of thickness 0"
            )
    warnings = []
    if fit.index is None:
        warnings.append("these powers don't determine the index; measure the phase too")
    if fit.other_indices:
        warnings.append(
            f"an index of {', '.join(map(str, fit.other_indices[:6]))} fits as well, and the one "
            "nearest the design's is given; a slab of another thickness would settle it"
        )
    lines = [
        "[material]",
        *([f"index = {fit.index:.4f}"] if fit.index else []),
        f"extinction = {fit.extinction:.4f}",
    ]
    return asdict(fit) | {
        "wavelength_mm": wavelength_mm,
        "design_lines": lines,
        "warnings": warnings,
    }
