"""The dimensions of everything in a kit that is not relief."""

from fabkit.core.section import Section


class Parts(Section):
    """Frames, objects and fixtures."""
