"""What the plates are made of."""

from pydantic import Field

from fabkit.core.section import Section


class Material(Section):
    """The cured resin at the design's wavelength."""

    index: float = Field(1.74, gt=1.01, le=5)
    """Refractive index. 1.74 is the paper's at 0.4 THz; measure yours on the coupon."""
    extinction: float = Field(0.03, ge=0, le=1)
    """Imaginary part of the index. 0.03 is assumed, not measured."""

    @property
    def delta_n(self) -> float:
        return self.index - 1

    @property
    def complex_index(self) -> complex:
        return complex(self.index, self.extinction)
