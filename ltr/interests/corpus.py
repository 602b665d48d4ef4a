"""The pages that titles are looked up in, and that the classifiers learn from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ltr.core.arrays import Ints
from ltr.core.errors import InputError
from ltr.core.files import StrPath, format_of, sha256
from ltr.core.jsonfiles import read_json
from ltr.core.ordering import hash_ids
from ltr.core.schema import Column, Schema
from ltr.core.tables import read_located

CLASSES = (
    *("Arts", "Business", "Computers", "Games", "Health", "Home", "News"),
    *("Recreation", "Reference", "Science", "Shopping", "Society", "Sports"),
)
UNLABELLED = -1
_NUMBERS = {name.lower(): number for number, name in enumerate(CLASSES)}

PAGES = Schema(
    "pages",
    (
        Column("text", "text", True, ("description", "content", "body"), blanks=True),
        Column("category", "text", True, ("class", "label", "topic"), blanks=True),
        Column("title"),
        Column("doc_id", "id", aliases=("docno", "id", "url")),
    ),
)

Page = tuple[str, str, int]


@dataclass(frozen=True)
class Pages:
    """Parallel lists. A label is a position in CLASSES, or UNLABELLED."""

    ids: list[str]
    texts: list[str]
    labels: Ints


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
        reader = _read_json if format_of(self.path) == "json" else _read_table
        rows = sorted(reader(self.path))
        order = np.argsort(hash_ids((text for _, text, _ in rows), 0), kind="stable")
        ids, texts, labels = zip(*(rows[row] for row in order), strict=True)
        return Pages(list(ids), list(texts), np.array(labels))


def find_corpus(name: str = "auto", data_dir: StrPath | None = None) -> Corpus:
    """`bundled`, `dmoz-pages`, a file, or `auto`."""
    if name in ("auto", "dmoz-pages"):
        from ltr.datasets.catalogue import data_file

        if path := data_file("dmoz-pages", "meta.json", data_dir):
            return Corpus("dmoz-pages", path)
    if name in ("auto", "bundled"):
        return Corpus("bundled (model-written)", Path(__file__).with_name("pages.tsv"))
    if not Path(name).is_file():
        raise InputError("no such corpus", name)
    return Corpus(Path(name).name, Path(name))


def _read_json(path: Path) -> Iterator[Page]:
    data = read_json(path)
    for url, topic, meta in zip(data["urls"], data["dmoz_categories"], data["meta"], strict=True):
        text = " ".join(w for f in ("title", "description", "keyphrases") for w in meta.get(f, ()))
        if topic[0] in _NUMBERS:
            yield url, text, _NUMBERS[topic[0]]


def _read_table(path: Path) -> Iterator[Page]:
    for row in read_located(path, PAGES)[0].to_pylist():
        yield "", row["text"], _NUMBERS[re.sub("/.*", "", row["category"].lower())]
