"""The pages and their files. They hold no data: their scripts get that from the API."""

from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader
from starlette.responses import Response
from starlette.routing import Route

# Not from the system's table of types, which on some machines calls a script plain text.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class Page(NamedTuple):
    """`name` is that of its template and of its script."""

    path: str
    name: str
    title: str


PAGES = (
    Page("/", "suggest", "Suggest"),
    Page("/judge", "judge", "Judge"),
    Page("/docs", "docs", "API"),
)


def page_routes() -> list[Route]:
    """A route for each page and each file, so that no request can name any other."""
    layout = Environment(loader=PackageLoader("ltr.web"), autoescape=True).get_template(
        "layout.html"
    )
    files = [file for file in Path(__file__).with_name("static").iterdir() if file.suffix in _TYPES]
    return [
        *(_route(p.path, layout.render(page=p, pages=PAGES).encode(), "text/html") for p in PAGES),
        *(_route(f"/static/{f.name}", f.read_bytes(), _TYPES[f.suffix]) for f in files),
    ]


def _route(path: str, content: bytes, kind: str) -> Route:
    return Route(path, lambda request: Response(content, media_type=kind))
