"""The one error that users are meant to read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class FabkitError(ValueError):
    """Bad input. The message names the file, the place and the cause, and says how to mend it."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of a file or a part in front of errors from code that never saw it."""
    try:
        yield
    except FabkitError as error:
        if str(error).startswith((f"{source}:", f"{source},")):
            raise
        raise FabkitError(f"{source}: {error}") from None


def list_some(names: Sequence[str], most: int) -> str:
    """The first few for a message, and a count of the rest."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")
