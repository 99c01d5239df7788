"""What the printer can make, and how its prints differ from their files."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Self

from pydantic import Field, model_validator

from fabkit.core.section import Section, at_least_mm

Limit = Annotated[float, at_least_mm(0.01), Field(le=10)]
Extent = Annotated[float, at_least_mm(10)]


@dataclass(frozen=True)
class Limits:
    """A printer's design rules."""

    build_volume_mm: tuple[float, float, float]
    least_wall_mm: float
    least_hole_mm: float
    least_engraving_mm: float
    clearance_mm: float
    drain_hole_mm: float


# Second-hand copies of Formlabs' design guides. The Form 3L's rules are assumed to be the Form 3's.
_FORM_3 = Limits((145, 145, 185), 0.2, 0.5, 0.15, 0.5, 2.5)
PROFILES = {
    "form3": _FORM_3,
    "form3+": _FORM_3,
    "form3l": replace(_FORM_3, build_volume_mm=(335, 200, 300)),
    "form4": Limits((200, 125, 210), 0.2, 0.5, 0.15, 0.4, 0.75),
}
LIMIT_KEYS = tuple(field.name for field in fields(Limits))


def profile_key(name: str) -> str:
    """'Form 3L' and 'form3l' are one profile."""
    return "".join(name.lower().replace("plus", "+").replace("-", "").split())


class Printer(Section):
    """The printer. The profiles are second-hand copies of Formlabs' guides: check yours."""

    profile: str = Field("form3", max_length=80)
    """form3, form3+, form3l or form4. Any other name needs all six limits below."""
    layer_height_mm: float = Field(0.05, ge=0.005, le=1)
    """Every terrace lies on a multiple of this. Formlabs printers offer 0.025, 0.05 and 0.1."""
    build_volume_mm: tuple[Extent, Extent, Extent] | None = None
    """The largest part, as [x, y, z]. Unset: the profile's, like the next five."""
    least_wall_mm: Limit | None = None
    """The thinnest wall or pillar that prints."""
    least_hole_mm: Limit | None = None
    """The narrowest hole or pit that stays open."""
    least_engraving_mm: Limit | None = None
    """The shallowest mark that can be read."""
    clearance_mm: Limit | None = None
    """The gap between parts that must slide."""
    drain_hole_mm: Limit | None = None
    """The narrowest channel that resin runs out of."""
    xy_scale: float = Field(1.0, ge=0.9, le=1.1)
    """Printed over drawn width. `fabkit calibrate` gives this and the next three."""
    z_scale: float = Field(1.0, ge=0.9, le=1.1)
    """Printed over drawn height."""
    z_offset_mm: float = Field(0.0, ge=-0.5, le=2)
    """Height that a part loses on the platform. It is added underneath every part."""
    hole_allowance_mm: float = Field(0.0, ge=-0.5, le=1)
    """How much narrower a hole prints than it is drawn. It is added to pin and screw holes."""

    @property
    def limits(self) -> Limits:
        own = {key: value for key in LIMIT_KEYS if (value := getattr(self, key)) is not None}
        profile = PROFILES.get(profile_key(self.profile))
        return replace(profile, **own) if profile else Limits(**own)

    @property
    def least_pit_mm(self) -> float:
        return self.limits.least_hole_mm

    @property
    def least_pillar_mm(self) -> float:
        return self.limits.least_wall_mm

    @model_validator(mode="after")
    def _refuse_unknown_profile(self) -> Self:
        unset = [key for key in LIMIT_KEYS if getattr(self, key) is None]
        if unset and profile_key(self.profile) not in PROFILES:
            raise ValueError(
                f"no profile is called '{self.profile}'; use {', '.join(PROFILES)}, "
                f"or describe your printer with {', '.join(unset)}"
            )
        return self
