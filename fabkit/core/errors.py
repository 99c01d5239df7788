"""The one error that users are meant to read."""


class FabkitError(ValueError):
    """Bad input. The message names the file, the place and the cause, and says how to mend it."""
