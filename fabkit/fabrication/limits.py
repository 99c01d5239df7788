"""The printer's limits on size and on fine relief, which need no mesh to check."""

from dataclasses import dataclass, field

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.printer import Printer
from fabkit.core.relief import drop_pillars, fill_pits, least_pixels, narrow_pillars, narrow_pits


@dataclass
class Findings:
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, other: "Findings", about: str = "") -> None:
        prefix = f"{about}: " if about else ""
        self.faults += [prefix + fault for fault in other.faults]
        self.warnings += [prefix + warning for warning in other.warnings]

    def stop_at_faults(self) -> None:
        if self.faults:
            lines = "".join(f"\n  {fault}" for fault in self.faults)
            raise FabkitError(
                f"nothing was written, because this can't be printed and used:{lines}"
            )


def fits(size_mm: np.ndarray, volume_mm: tuple[float, float, float]) -> bool:
    """Whether a box fits the printer, turned on the platform if need be."""
    size = [*sorted(size_mm[:2]), size_mm[2]]
    return bool(np.all(np.less_equal(size, np.add([*sorted(volume_mm[:2]), volume_mm[2]], 1e-6))))


def size_findings(size_mm: np.ndarray, printer: Printer) -> Findings:
    volume = printer.limits.build_volume_mm
    if not fits(size_mm, volume):
        size, room = (" x ".join(f"{side:.4g}" for side in box) for box in (size_mm, volume))
        return Findings([f"{size} mm is too large for the {room} mm of the {printer.profile}"])
    turned = bool((size_mm > np.add(volume, 1e-6)).any())
    return Findings(warnings=["turn it a quarter turn on the platform to fit"] * turned)


def _feature_pixels(shape: tuple[int, ...], pitch_mm: float, printer: Printer) -> list[int]:
    widths = printer.least_pit_mm, printer.least_pillar_mm
    return [min(least_pixels(width, pitch_mm), max(shape[-2:])) for width in widths]


def fine_features(thickness_mm: np.ndarray, pitch_mm: float, printer: Printer) -> tuple[int, int]:
    """How many pixels lie in pits that may fill, and in pillars that may not print."""
    pit, pillar = _feature_pixels(thickness_mm.shape, pitch_mm, printer)
    heights = thickness_mm.round(4).astype(np.float32)
    return int(narrow_pits(heights, pit).sum()), int(narrow_pillars(heights, pillar).sum())


def without_fine_features(
    thickness_mm: np.ndarray, pitch_mm: float, printer: Printer
) -> np.ndarray:
    """The worst case: every such pit filled and every such pillar lost."""
    pit, pillar = _feature_pixels(thickness_mm.shape, pitch_mm, printer)
    return drop_pillars(fill_pits(thickness_mm, pit), pillar)


def fine_feature_warning(pit_pixels: int, pillar_pixels: int) -> str:
    counts = {"pits that may fill": pit_pixels, "pillars that may not print": pillar_pixels}
    return " and ".join(
        f"{count:,} pixels lie in {what}" for what, count in counts.items() if count
    )
