"""Commands that read and analyse measurements."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
