"""Commands that make printable parts."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
