"""Likes and venues as distributions over the 13 DMOZ classes, and how well they agree.

This is section 3.2 of Deveaud et al. (2015), equations 4 to 9.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from ltr.core.arrays import Floats, Ints
from ltr.core.cache import cached_arrays, fingerprint
from ltr.core.files import StrPath
from ltr.core.settings import Settings
from ltr.interests.classifiers import PageClassifier
from ltr.interests.corpus import CLASSES, find_corpus
from ltr.interests.retrieval import Index, build_index
from ltr.interests.search import IndexSearch

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["CLASSES", "PAPER", "Classified", "InterestModel", "InterestSettings", "interestingness"]

SOURCES = ("name", "details", "prior")


class InterestSettings(Settings):
    """How a like or a venue becomes a distribution over the DMOZ classes."""

    corpus: str = "auto"
    """dmoz-pages, bundled, or a file of pages; auto is dmoz-pages if fetched, else bundled."""
    retrieval: Literal["bm25", "dph", "lm"] = "bm25"
    """The weighting model: bm25, dph, or lm (Hiemstra's language model)."""
    documents: int = Field(10, ge=1, le=1000)
    """How many of the top documents are averaged."""
    classifier: Literal["calibrated", "naive-bayes", "random-forest", "decision-tree"] = (
        "calibrated"
    )
    """calibrated, naive-bayes, random-forest or decision-tree."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the classifier."""


PAPER = {"retrieval": "lm", "documents": 40, "classifier": "decision-tree"}
"""The paper's own choice: `settings.but(**PAPER)`."""


@dataclass(frozen=True)
class Classified:
    """A distribution over CLASSES in each row, and which of SOURCES gave it."""

    distributions: Floats
    sources: Ints

    def coverage(self) -> dict[str, float]:
        """The share of rows that came from each of SOURCES."""
        counts = np.bincount(self.sources, minlength=len(SOURCES))
        return dict(zip(SOURCES, (counts / max(len(self.sources), 1)).tolist(), strict=True))


class InterestModel:
    """Looks up titles and venues in a corpus whose pages are classified once."""

    def __init__(
        self,
        settings: InterestSettings | None = None,
        data_dir: StrPath | None = None,
        retriever: Any = None,
    ) -> None:
        self.settings = s = settings or InterestSettings()
        corpus = find_corpus(s.corpus, data_dir)
        self.corpus_name = corpus.name

        def classify() -> dict[str, Floats]:
            pages = corpus.pages
            classifier = PageClassifier(s.classifier, pages.texts, pages.labels, s.seed)
            return {"posteriors": classifier.classify(pages.texts)}

        key = fingerprint("pages", corpus.digest, s.classifier, s.seed)
        posteriors = cached_arrays(key, classify)["posteriors"]
        index = cached_arrays(
            fingerprint("index", corpus.digest), lambda: build_index(corpus.pages.texts)
        )
        self.prior: Floats = (posteriors.sum(axis=0) + 1) / (len(posteriors) + len(CLASSES))
        self._search = IndexSearch(Index(index, s.retrieval), posteriors, s.documents)

    def titles(self, titles: Sequence[str]) -> Classified:
        """P(c|e) for each title; the prior for one that matches no page."""
        found = self._search(_texts(titles))
        return self._with_prior(found, np.zeros(len(found), np.int8))

    def venues(self, venues: "pd.DataFrame") -> Classified:
        """P(c|v) from the name and city, else the categories and description, else the prior."""
        venues = venues.reindex(columns=["name", "city", "categories", "description"])
        found = self._search(_texts(venues["name"]), _texts(venues["city"]))
        unmatched = ~found.any(axis=1)
        rest = venues[unmatched]
        parts = _texts(rest["categories"]), _texts(rest["description"])
        found[unmatched] = self._search(pc.binary_join_element_wise(*parts, " "))
        return self._with_prior(found, unmatched.astype(np.int8))

    def _with_prior(self, found: Floats, sources: Ints) -> Classified:
        unmatched = ~found.any(axis=1)
        found[unmatched], sources[unmatched] = self.prior, SOURCES.index("prior")
        return Classified(found, sources)


def interestingness(person: Floats, venue: Floats, prior: Floats) -> Floats:
    """Equation 9, summed over a person's likes by equation 4. The prior scores 1 for anyone."""
    return np.asarray(np.sum(person / prior * venue, axis=-1))


def _texts(values: Any) -> pa.Array:
    array = pa.array(values, from_pandas=True)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return array.cast(pa.string()).fill_null("")
