"""The DMOZ classes, and the pages that titles are looked up in and classifiers learn from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from ltr.core.arrays import Ints
from ltr.core.errors import InputError, did_you_mean
from ltr.core.files import StrPath, format_of, iter_text, sha256
from ltr.core.jsonfiles import read_json
from ltr.core.ordering import hash_ids
from ltr.core.tables.schema import Column, Schema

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

PAGES = Schema(
    "pages",
    (
        Column("text", "text", True, ("description", "content", "body"), blanks=True),
        Column("category", "text", True, ("class", "label", "topic"), blanks=True),
        Column("title"),
        Column("doc_id", "id", aliases=("docno", "id", "url")),
    ),
)


class Page(NamedTuple):
    """A web page. Its label is a position in CLASSES, or UNLABELLED."""

    text: str
    label: int
    id: str


@dataclass(frozen=True)
class Pages:
    """A corpus's pages as columns, in shuffled order, so that the first n are a random sample."""

    texts: tuple[str, ...]
    labels: Ints
    ids: tuple[str, ...]


@dataclass(frozen=True)
class Corpus:
    """A file of pages. It is parsed only when something about it is not in the cache."""

    name: str
    path: Path

    @cached_property
    def digest(self) -> str:
        return sha256(self.path)

    @cached_property
    def pages(self) -> Pages:
        readers = {"json": read_crawl, "u8": read_dump, "rdf": read_dump, "xml": read_dump}
        pages = sorted(readers.get(format_of(self.path), _read_table)(self.path))
        if len({page.label for page in pages if page.text} - {UNLABELLED}) < 2:
            raise InputError(f"needs pages in at least two of {', '.join(CLASSES)}", self.path)
        # Files come sorted by class, and retrieval's ties go to the earlier page: so shuffle them.
        order = np.argsort(hash_ids((page.text for page in pages), 0), kind="stable")
        texts, labels, ids = zip(*map(pages.__getitem__, order.tolist()), strict=True)
        return Pages(texts, np.array(labels), ids)


def find_corpus(name: str = "auto", data_dir: StrPath | None = None) -> Corpus:
    """`dmoz-pages`, `bundled` or a file's path. `auto` is the first of those two that is here."""
    if name in ("auto", "dmoz-pages"):
        from ltr.data.catalogue import data_file

        if path := data_file("dmoz-pages", "meta.json", data_dir):
            return Corpus("dmoz-pages", path)
    if name in ("auto", "bundled"):
        return Corpus("bundled (model-written)", Path(__file__).with_name("pages.tsv"))
    if name == "dmoz-pages":
        raise InputError("the corpus dmoz-pages is not here; run: ltr data fetch dmoz-pages")
    if not Path(name).is_file():
        raise InputError("no such corpus; give dmoz-pages, bundled, or a file of pages", name)
    return Corpus(Path(name).name, Path(name))


def _read_table(path: Path) -> Iterator[Page]:
    from ltr.core.tables.files import read_located

    table, origin = read_located(path, PAGES)
    columns = [
        table[column.name].fill_null("").to_pylist()
        if column.name in table.column_names
        else [""] * len(table)
        for column in PAGES.columns
    ]
    for row, (text, category, title, page_id) in enumerate(zip(*columns, strict=True)):
        topic = top_level(category)
        if topic in LABELS:
            yield Page(f"{title} {text}".strip(), LABELS[topic], page_id)
        elif topic not in LEFT_OUT:
            remedy = did_you_mean(topic, map(str.lower, CLASSES))
            raise origin.error(row, f"'{category[:60]}' is not a DMOZ class; {remedy}")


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
