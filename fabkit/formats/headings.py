"""What a column's or an array's name says: its words and its unit."""

import re
from dataclasses import dataclass
from functools import lru_cache

from fabkit.core.errors import FabkitError

MM_PER_UNIT = {"m": 1e3, "cm": 10.0, "mm": 1.0, "um": 1e-3, "nm": 1e-6, "in": 25.4}
VOLTS_PER_UNIT = {"v": 1.0, "mv": 1e-3, "uv": 1e-6, "nv": 1e-9}
DECIBELS = ("db", "dbm", "dbw", "dbv", "dbc", "dbuv", "dbfs")
ANGLES = ("deg", "rad")
_SPELLINGS = {
    **dict.fromkeys(("micron", "microns", "mum"), "um"),
    **dict.fromkeys(("inch", "inches"), "in"),
    **dict.fromkeys(("volt", "volts", "vrms"), "v"),
    **dict.fromkeys(("°", "degree", "degrees"), "deg"),
    **dict.fromkeys(("radian", "radians"), "rad"),
    **dict.fromkeys(("pixel", "pixels"), "px"),
    **{
        f"{prefix}{metre}": unit
        for prefix, unit in (
            ("", "m"),
            ("centi", "cm"),
            ("milli", "mm"),
            ("micro", "um"),
            ("nano", "nm"),
        )
        for metre in ("meter", "meters", "metre", "metres")
    },
}
WATTS = ("w", "mw", "uw", "nw")
_UNITS = {*MM_PER_UNIT, *VOLTS_PER_UNIT, *DECIBELS, *ANGLES, *WATTS, "px", "hz", "ghz"}


def plain_unit(text: str) -> str:
    text = text.strip().lower().replace("µ", "u").replace("μ", "u")
    return _SPELLINGS.get(text, text)


def mm_per(unit: str, flag: str) -> float:
    if plain_unit(unit) not in MM_PER_UNIT:
        raise FabkitError(f"{flag} takes {', '.join(MM_PER_UNIT)}, not '{unit}'")
    return MM_PER_UNIT[plain_unit(unit)]


@dataclass(frozen=True)
class Heading:
    words: frozenset[str]
    unit: str

    def has(self, *words: str) -> bool:
        return not self.words.isdisjoint(words)


@lru_cache(4096)
def parse_heading(name: str) -> Heading:
    """Reads `X [m]`, `y (um)`, `x/mm`, `xPos_mm` and `power_dBm` alike."""
    name, unit = name[:200], ""
    if bracket := re.search(r"[(\[{]\s*(?:in )?([^()\[\]]*)[)\]}]\s*$", name):
        unit = plain_unit(bracket[1])
        name = ("" if unit in _UNITS else f"{bracket[1]} ") + name[: bracket.start()]
    name = re.sub(
        r"\b([xyz])(?=pos|coord|stage|axis|val|vec|[mcu]m$)|(?<=pos)(?=[xyz]\b)",
        r"\1 ",
        name,
        flags=re.I,
    )
    parts = re.findall(r"[^\W_]+|°", name)
    # "Lock-in" is not in inches, nor is a column headed M in metres.
    misleading = re.search(r"lock\W*in\W*$|^\W*(m|in)\W*$", name.replace("_", " "), re.I)
    if unit not in _UNITS and parts and plain_unit(parts[-1]) in _UNITS and not misleading:
        unit = plain_unit(parts.pop() if len(parts) > 1 else parts[0])
    unit = "" if unit in ("-", "unit", "units") else unit
    words = [word for part in parts for word in re.split(r"(?<=[a-z])(?=[A-Z])", part)]
    return Heading(frozenset(word.lower() for word in (*words, *parts)), unit)
