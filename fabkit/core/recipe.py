"""How layers are trained, and the errors that they must bear."""

from typing import Literal, Self

from pydantic import Field, model_validator

from fabkit.core.section import Section

MOST_MINUTES = 100_000
PAPER_ONLY = ("epochs", "diffusers_per_epoch", "learning_rate")


class Training(Section):
    """How the layers are trained."""

    model: Literal["printed", "thin"] = "printed"
    """printed: as solid plates. thin: as ideal screens, which promise more than prints keep."""
    recipe: Literal["fast", "paper"] = "fast"
    """fast: search for a repeating cell, then refine it. paper: Luo et al.'s, for thin screens."""
    minutes: float | None = Field(None, gt=0, le=MOST_MINUTES)
    """How long to train. Unset: 10 minutes, or all the epochs of the paper's recipe."""
    steps: int | None = Field(None, ge=1, le=10**9)
    """In place of minutes: how many steps to take. Only then does a seed repeat exactly."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Decides the starts, the order of the objects and every diffuser."""
    batch: int | None = Field(None, ge=1, le=4096)
    """Fields in a step, over all processes. Unset: the recipe's."""
    least_efficiency: float | None = Field(None, gt=0, le=1)
    """Floor on the share of an object's light that lands on its image, before the faces reflect
    any. Unset: 16 % of what plates of middle thickness don't absorb, or 0.1 for screens."""
    bar_share: float = Field(0.1, ge=0, le=1)
    """The fast recipe shows bar targets in place of this share of the objects."""
    epochs: int = Field(100, ge=1, le=100_000)
    """The paper's recipe only, like the next two: how often the diffusers are redrawn."""
    diffusers_per_epoch: int = Field(20, ge=1, le=1000)
    """The paper's n."""
    learning_rate: float = Field(0.001, gt=0, le=3)
    """In radians. It falls by 1 % an epoch."""

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.minutes and self.steps:
            raise ValueError("give minutes or steps, not both")
        if self.recipe == "paper" and self.model != "thin":
            raise ValueError('the paper\'s recipe trains thin screens; set model = "thin"')
        for key in PAPER_ONLY if self.recipe == "fast" else ():
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f'{key} has no effect on the fast recipe; set recipe = "paper"')
        return self


class Tolerances(Section):
    """The errors expected of the assembled stack, each as +- a limit (all assumed)."""

    shift_mm: float = Field(0.1, ge=0, le=5)
    """Sideways error of each plate, in x and in y."""
    rotation_deg: float = Field(0.1, ge=0, le=10)
    """Turn of each plate about the axis."""
    spacing_mm: float = Field(0.03, ge=0, le=5)
    """Error of each plate's place along the beam."""
    index: float = Field(0.02, ge=0, le=0.5)
    """Error of the refractive index."""
    height_scale: float = Field(0.02, ge=0, le=0.5)
    """Error of the relief's depth, as a share of it."""
    xy_scale: float = Field(0.01, ge=0, le=0.2)
    """Error of the parts' width, as a share of it. Only `tolerance` uses this and the next two."""
    wavelength: float = Field(0.005, ge=0, le=0.2)
    """Error of the wavelength, as a share of it."""
    beam: float = Field(0.2, ge=0, le=0.95)
    """The share by which the beam is dimmer at the object's edge than on the axis."""
