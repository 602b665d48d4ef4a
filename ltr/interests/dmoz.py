"""The DMOZ classes, and the two forms in which the directory's own pages come."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ltr.core.errors import InputError
from ltr.core.files import iter_text
from ltr.core.jsonfiles import read_json

CLASSES = (
    *("Arts", "Business", "Computers", "Games", "Health", "Home", "News"),
    *("Recreation", "Reference", "Science", "Shopping", "Society", "Sports"),
)
UNLABELLED = -1

LABELS = {name.lower(): number for number, name in enumerate(CLASSES)} | dict.fromkeys(
    ("", "regional", "kids and teens"), UNLABELLED
)
"""By top-level topic. An unlabelled page is retrieved and classified, but not learned from."""

LEFT_OUT = ("world", "adult")
"""World holds the other languages, which a classifier of English pages would only guess at."""

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Page(NamedTuple):
    """A web page. Its label is a position in CLASSES, or UNLABELLED."""

    text: str
    label: int
    id: str


def top_level(topic: str) -> str:
    """`arts` for `Top/Arts/Music`, `Arts > Music` or `ARTS`."""
    levels = [level.strip() for level in re.split("[/>:]", topic.lower().replace("_", " "))]
    return next((level for level in levels if level not in ("", "top")), "")


def read_crawl(path: Path) -> Iterator[Page]:
    """The pages of the `dmoz-pages` file, each as its title, description and key phrases."""
    crawl = read_json(path)
    try:
        rows = zip(crawl["urls"], crawl["dmoz_categories"], crawl["meta"], strict=True)
        for url, topic, meta in rows:
            fields = (meta.get(name, ()) for name in ("title", "description", "keyphrases"))
            text = " ".join(word for field in fields for word in field)
            yield Page(text, LABELS.get(topic[0], UNLABELLED), url)
    except (AttributeError, LookupError, TypeError, ValueError):
        remedy = "give your own pages as a table with the columns text and category"
        raise InputError(f"is not laid out like dmoz-pages; {remedy}", path) from None


def read_dump(path: Path) -> Iterator[Page]:
    """The pages of an RDF dump (`content.rdf.u8`), each as its title and description, streamed."""
    pages = _DumpPages()
    parser = ElementTree.XMLParser(target=pages)
    try:
        for block in iter_text(path):
            parser.feed(_NOT_IN_XML.sub(" ", block))  # editors pasted these into descriptions
            yield from pages.ready
            pages.ready.clear()
        parser.close()
    except ElementTree.ParseError as error:
        cause = f"not valid XML: {error.msg.partition(':')[0]}; is the download complete?"
        raise InputError(cause, path, error.position[0]) from None
    yield from pages.ready


class _DumpPages:
    """A parser's target that keeps pages, where the default one would keep the whole tree."""

    def __init__(self) -> None:
        self.ready: list[Page] = []
        self._fields: dict[str, str] = {}
        self._text: list[str] = []
        self.data = self._text.append

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._text.clear()
        if tag.endswith("ExternalPage"):
            self._fields = {"about": attributes.get("about", "")}

    def end(self, tag: str) -> None:
        name, field = tag.rpartition("}")[2], self._fields.get
        if name in ("Title", "Description", "topic"):
            self._fields[name] = "".join(self._text)
        elif name == "ExternalPage" and (topic := top_level(field("topic", ""))) not in LEFT_OUT:
            text = f"{field('Title', '')} {field('Description', '')}".strip()
            self.ready.append(Page(text, LABELS.get(topic, UNLABELLED), field("about", "")))
