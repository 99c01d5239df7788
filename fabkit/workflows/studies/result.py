"""What a study finds."""

from dataclasses import dataclass

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Value:
    what: str
    ours: float | None
    spread: float | None = None
    """Sample deviation over diffusers."""
    paper: float | None = None
    note: str = ""


@dataclass(frozen=True)
class Claim:
    text: str
    holds: bool


@dataclass(frozen=True)
class Findings:
    title: str
    method: str
    values: list[Value]
    claims: list[Claim]


Study = tuple[Findings, Figure]
