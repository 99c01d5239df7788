"""Offline HTML pages with their pictures inside."""

import base64
import io
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fabkit import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DOTS_PER_INCH = 110


def figure_bytes(figure: "Figure", kind: str = "png") -> bytes:
    """PNG or PDF without dates, so that the same figure gives the same bytes."""
    buffer = io.BytesIO()
    undated = {"CreationDate": None} if kind == "pdf" else {"Software": None}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the page's own text has the name in full
        figure.savefig(buffer, format=kind, dpi=DOTS_PER_INCH, metadata=undated)
    return buffer.getvalue()


def data_uri(picture: "Figure | bytes") -> str:
    png = picture if isinstance(picture, bytes) else figure_bytes(picture)
    return "data:image/png;base64," + base64.b64encode(png).decode()


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("fabkit.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["picture"] = data_uri
    return templates


def render_page(template: str, title: str, **values: Any) -> str:
    """Fill a template that extends base.html. `{{ figure | picture }}` is an image's source."""
    return _templates().get_template(template).render(title=title, version=__version__, **values)
