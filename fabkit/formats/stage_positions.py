"""The points of a scan, for whatever drives the stage."""

from fabkit.core.sampling import centres_mm
from fabkit.core.scan_plan import ScanPlan


def stage_positions_csv(scan: ScanPlan) -> str:
    """Offsets from the axis, seen from the detector: a serpentine from the top left."""
    xs = [f"{x:.10g}" for x in centres_mm(scan.columns, scan.step_mm).round(6)]
    lines = ["x_mm,y_mm\n"]
    for row, y in enumerate(centres_mm(scan.rows, scan.step_mm).round(6)[::-1]):
        ending = f",{y:.10g}\n"
        lines.append(ending.join(xs[::-1] if row % 2 else xs) + ending)
    return "".join(lines)
