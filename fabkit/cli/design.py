"""Commands that design layers and judge them."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
