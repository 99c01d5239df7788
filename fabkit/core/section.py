"""What every table of the design file has in common."""

from difflib import get_close_matches
from typing import Any, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

LONGEST_MM = 1e9
"""Only so that no sum of lengths overflows."""


class Section(BaseModel):
    """A frozen table. Each attribute's docstring becomes its comment in a written design file."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, values: Any) -> Any:
        return cls.with_known_keys(values)

    @classmethod
    def with_known_keys(cls, values: Any) -> Any:
        """Keys, and choices among fixed words, may be in any letter case."""
        if not isinstance(values, dict):
            return values
        matched = {}
        for written, value in values.items():
            key = str(written).lower()
            if key not in cls.model_fields:
                near = get_close_matches(key, cls.model_fields, n=1)
                mend = (
                    f"did you mean '{near[0]}'?" if near else f"use {', '.join(cls.model_fields)}"
                )
                raise ValueError(f"unknown key '{written}'; {mend}")
            if key in matched:
                raise ValueError(f"'{key}' is given twice")
            words = get_args(cls.model_fields[key].annotation)
            alike = (
                one for one in words if isinstance(one, str) and one.lower() == str(value).lower()
            )
            matched[key] = next(alike, value)
        return matched


def at_least_mm(least: float) -> AfterValidator:
    """Refuse a length that no printed part has, which is nearly always one given in metres."""

    def check(value: float) -> float:
        if value > LONGEST_MM:
            raise ValueError(f"must be at most {LONGEST_MM:g} mm, not {value:g}")
        if value >= least:
            return value
        if value * 1000 >= least:
            raise ValueError(
                f"{value:g} mm is under the least of {least:g} mm and looks like metres; "
                f"lengths are in millimetres, so write {value * 1000:g}"
            )
        raise ValueError(f"must be at least {least:g} mm, not {value:g}")

    return AfterValidator(check)
