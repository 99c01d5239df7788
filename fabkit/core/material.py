"""What the plates are made of."""

from typing import Any

from pydantic import Field, model_validator

from fabkit.core.section import Section

ASSUMED_EXTINCTION = 0.03
MATERIALS = {
    # The paper's Form 3 resin at 0.4 THz.
    "paper": {"index": 1.74, "extinction": ASSUMED_EXTINCTION},
    "lossless": {"index": 1.74, "extinction": 0.0},
    # The ends of one resin's range with UV dose, doi:10.1016/j.optcom.2024.131262.
    "resin-low": {"index": 1.65, "extinction": ASSUMED_EXTINCTION},
    "resin-high": {"index": 1.80, "extinction": ASSUMED_EXTINCTION},
}


class Material(Section):
    """The cured resin at the design's wavelength."""

    name: str | None = None
    """In place of the two numbers below: paper, lossless, resin-low or resin-high."""
    index: float = Field(1.74, gt=1.01, le=5)
    """Refractive index. 1.74 is the paper's at 0.4 THz; measure yours on the coupon."""
    extinction: float = Field(ASSUMED_EXTINCTION, ge=0, le=1)
    """Imaginary part of the index. 0.03 is assumed, not measured."""

    @property
    def delta_n(self) -> float:
        return self.index - 1

    @property
    def complex_index(self) -> complex:
        return complex(self.index, self.extinction)

    @model_validator(mode="before")
    @classmethod
    def _look_up(cls, values: Any) -> Any:
        """Only the numbers are kept, so that a stored design can't disagree with its name."""
        values = cls.with_known_keys(values)
        if not isinstance(values, dict) or not isinstance(values.get("name"), str):
            return values
        name = values["name"].lower()
        if name not in MATERIALS:
            raise ValueError(f"no material is called '{name}'; use {', '.join(MATERIALS)}")
        for key, value in MATERIALS[name].items():
            if values.get(key, value) != value:
                raise ValueError(f"'{name}' has {key} {value:g}; remove either name or {key}")
        return values | MATERIALS[name] | {"name": None}
