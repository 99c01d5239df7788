"""A printer of the user's own: the keys of a design's [printer] table, in a file by themselves."""

from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from fabkit.core.errors import FabkitError
from fabkit.core.printer import LIMIT_KEYS, PROFILES, Printer, profile_key
from fabkit.formats.design_file import read_toml


def printer_toml(settings: dict[str, float]) -> str:
    """A printer file, which is also a table to paste into a design."""
    return tomli_w.dumps({"printer": settings})


def printer_settings(printer: str | Path) -> dict[str, Any]:
    """What a profile's name or a TOML file changes in a design's [printer] table."""
    path, unset = Path(printer), dict.fromkeys(LIMIT_KEYS)
    if not path.is_file():
        if profile_key(str(printer)) not in PROFILES:
            raise FabkitError(f"{printer}: neither a TOML file nor one of {', '.join(PROFILES)}")
        return unset | {"profile": profile_key(str(printer))}
    values = read_toml(path)
    settings = values["printer"] if isinstance(values.get("printer"), dict) else values
    if values.pop("format_version", 1) != 1:
        raise FabkitError(f"{path}: written for a newer fabkit; upgrade")
    if set(LIMIT_KEYS) <= set(settings):
        settings.setdefault("profile", path.stem)
    try:
        Printer.model_validate(settings)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"{key}: " for key in fault["loc"][:1])
        raise FabkitError(f"{path}: {place}{fault['msg'].removeprefix('Value error, ')}") from None
    return unset | settings if "profile" in settings else settings
