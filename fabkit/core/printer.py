"""What the printer can make."""

from pydantic import Field

from fabkit.core.section import Section


class Printer(Section):
    """The printer and its settings."""

    layer_height_mm: float = Field(0.05, ge=0.005, le=1)
    """Every terrace lies on a multiple of this."""

    @property
    def least_pit_mm(self) -> float:
        """The narrowest hole that stays open."""
        return 0.5

    @property
    def least_pillar_mm(self) -> float:
        """The narrowest wall that prints."""
        return 0.2
