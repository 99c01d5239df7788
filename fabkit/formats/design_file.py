"""Design files: TOML in, commented TOML out."""

import textwrap
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from fabkit.core.design import Design, parse_design
from fabkit.core.errors import FabkitError
from fabkit.core.section import Section

MAX_DESIGN_BYTES = 1_000_000


def read_design(path: Path) -> Design:
    return parse_design(read_toml(path), str(path))


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_DESIGN_BYTES:
        raise FabkitError(f"{path}: over {MAX_DESIGN_BYTES:,} bytes, so not a design file")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise FabkitError(f"{path}: not UTF-8 text, which TOML needs; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise FabkitError(f"{path}: not valid TOML: {error}") from None
    if not values:
        raise FabkitError(f"{path}: holds no settings; `fabkit init` writes a design to edit")
    return values


def design_toml(design: Design) -> str:
    """Every setting with its explanation, so that a stored design never leans on a default."""
    return "\n".join(_table(design, ())) + "\n"


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(
        " ".join((text or "").split()), 98, initial_indent="# ", subsequent_indent="# "
    )


def _table(section: Section, path: tuple[str, ...]) -> list[str]:
    lines = ["", f"[{'.'.join(path)}]"] if path else []
    lines += [*_comment(type(section).__doc__), ""]
    tables = []
    values = section.model_dump(mode="json")
    for key, field in type(section).model_fields.items():
        if isinstance(inner := getattr(section, key), Section):
            tables += _table(inner, (*path, key))
        else:
            setting = f"# {key} =" if inner is None else f"{key} = {_inline(values[key])}"
            lines += [*_comment(field.description), setting]
    return lines + tables


def _inline(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, dict):
        pairs = (f"{_inline(k)} = {_inline(v)}" for k, v in value.items() if v is not None)
        return f"{{ {', '.join(pairs)} }}"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
