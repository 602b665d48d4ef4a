"""Likes and venues as distributions over the 13 DMOZ classes, and how well they agree.

This is section 3.2 of Deveaud et al. (2015), equations 4 to 9.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.settings import Setting
from ltr.preferences.dmoz.corpus import CLASSES, find_corpus
from ltr.preferences.dmoz.indexed_corpus import IndexedCorpus
from ltr.preferences.dmoz.retrieval import DenseSearch, IndexSearch
from ltr.preferences.dmoz.settings import PAPER, InterestSettings
from ltr.text.embeddings import find_embedder, why_no_embedder
from ltr.text.taxonomy import specific_categories
from ltr.text.vectors import as_texts

if TYPE_CHECKING:
    import pandas as pd
    from pyterrier import Transformer

    from ltr.data.dataset import Dataset

__all__ = ["CLASSES", "PAPER", "Classified", "InterestModel", "InterestSettings", "interestingness"]

_DENSE_VENUES, _DENSE_BYTES = 50_000, 4 << 20

BASES = ("name", "details", "prior")
"""What a distribution rests on: the title or name, the categories and description, or nothing."""


@dataclass(frozen=True)
class Classified:
    """A distribution over CLASSES in each row, and the position in BASES of what gave it."""

    distributions: Floats
    bases: Ints

    def coverage(self) -> dict[str, float]:
        """The share of rows that came from each of BASES."""
        return coverage(self.bases)


def coverage(bases: Ints) -> dict[str, float]:
    """The share of rows that rest on each of BASES, from each row's position in it."""
    counts = np.bincount(bases, minlength=len(BASES))
    return dict(zip(BASES, (counts / max(len(bases), 1)).tolist(), strict=True))


def with_retrieval(
    settings: InterestSettings,
    data_dir: StrPath | None,
    embeddings: str = "auto",
    data: "Dataset | None" = None,
) -> InterestSettings:
    """The settings, with `retrieval="auto"` replaced by `dense` or `bm25`.

    Dense retrieval is the better, but embeds every page and venue. So it is not chosen for a large
    corpus or dataset, for check-ins alone, or for generated data.
    """
    if settings.retrieval != "auto":
        return settings
    suits = data is None or (
        (data.likes is not None or data.ratings is not None)
        and len(data.venues) <= _DENSE_VENUES
        and not data.generated
    )
    suits = suits and find_corpus(settings.corpus, data_dir).path.stat().st_size <= _DENSE_BYTES
    return settings.but(retrieval="dense" if suits and not why_no_embedder(embeddings) else "bm25")


class InterestModel:
    """Looks up titles and venues in a corpus whose pages are classified once.

    A PyTerrier `retriever` takes the place of the corpus's own index.
    """

    def __init__(
        self,
        settings: InterestSettings | None = None,
        data_dir: StrPath | None = None,
        retriever: "Transformer | None" = None,
        embeddings: str = "auto",
    ) -> None:
        settings = settings or InterestSettings()
        self._indexed = IndexedCorpus(find_corpus(settings.corpus, data_dir))
        self._retriever = retriever
        if retriever is None:
            settings = with_retrieval(settings, data_dir, embeddings)
        self.corpus_name = self._indexed.corpus.name
        self._embeddings = embeddings
        self._configure(settings)

    def but(self, **changes: Setting) -> Self:
        """A model of the same corpus with other settings, which shares the work already done."""
        other = copy.copy(self)
        other._configure(self.settings.but(**changes, corpus=self.settings.corpus))
        return other

    def _configure(self, settings: InterestSettings) -> None:
        self.settings = settings
        posteriors = self._indexed.posteriors(settings)
        # P(c), with one more page in each class: equation 6 divides by it.
        totals = posteriors.sum(axis=0, dtype=float) + 1
        self.prior: Floats = totals / totals.sum()
        self._search: Callable[[pa.Array, pa.Array | None], Floats]
        if self._retriever is None and settings.retrieval == "dense":
            embed = find_embedder(self._embeddings)
            self._search = DenseSearch(
                embed, self._indexed.vectors(embed), posteriors, settings.documents
            )
        elif self._retriever is None and settings.retrieval == "pyterrier":
            raise InputError("these interests need a PyTerrier retriever; set features.retriever")
        elif self._retriever is None:
            index = self._indexed.index(settings.retrieval)
            self._search = IndexSearch(index, posteriors, settings.documents)
        else:
            from ltr.preferences.dmoz.terrier_search import TerrierSearch

            self._search = TerrierSearch(self._retriever, self._indexed, settings)

    def titles(self, titles: Sequence[str]) -> Classified:
        """P(c|e) for each title; the prior for one that matches no page."""
        found = self._search(as_texts(titles), None)
        return self._with_prior(found, np.zeros(len(found), np.int8))

    def venues(self, venues: "pd.DataFrame") -> Classified:
        """P(c|v) from the name and city, else the categories and description, else the prior."""
        fields = venues.reindex(columns=["name", "city", "categories", "description"])
        names, cities, categories, descriptions = (as_texts(fields[name]) for name in fields)
        if isinstance(self._search, DenseSearch):  # a name alone tells a model too little
            parts = zip(
                *(part.to_pylist() for part in (names, _specific(categories, ", "), descriptions)),
                strict=True,
            )
            names = as_texts([". ".join(filter(None, texts)) for texts in parts])
        found = self._search(names, cities)
        unmatched: Bools = ~np.asarray(found.any(axis=1))
        details = _specific(categories.filter(unmatched)), descriptions.filter(unmatched)
        found[unmatched] = self._search(pc.binary_join_element_wise(*details, " "), None)
        return self._with_prior(found, unmatched.astype(np.int8))

    def _with_prior(self, found: Floats, bases: Ints) -> Classified:
        unmatched = ~found.any(axis=1)
        found[unmatched], bases[unmatched] = self.prior, BASES.index("prior")
        return Classified(found, bases)


def interestingness(person: Floats, venue: Floats, prior: Floats) -> Floats:
    """Equation 9 summed over a person's likes (equation 4), for distributions or rows of them.

    A venue about which nothing is known scores 1 for everyone.
    """
    return np.asarray(np.einsum("...c,...c,c->...", person, venue, 1 / prior))


def _specific(categories: pa.Array, joint: str = " ") -> pa.Array:
    """Each cell without its generic categories: `point_of_interest` is not about interest rates."""
    cells = categories.dictionary_encode()
    texts = [joint.join(specific_categories(cell)) for cell in cells.dictionary.to_pylist()]
    return as_texts(texts).take(cells.indices)
