"""A corpus made ready for use: indexed once and classified once, then read from the cache."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ltr.core.arrays import Floats
from ltr.core.cache import cached_arrays, fingerprint
from ltr.core.errors import InputError
from ltr.core.parallel import parallel_map
from ltr.preferences.dmoz.corpus import UNLABELLED, Corpus
from ltr.preferences.dmoz.settings import InterestSettings
from ltr.text.embeddings import Embedder
from ltr.text.retrieval import Index, build_index
from ltr.text.terms import terms

if TYPE_CHECKING:
    from ltr.preferences.dmoz.classifiers import PageClassifier

_BATCH_PAGES = 5000
_EMBEDDED_WORDS = 20  # a page's title and the start of its description


class IndexedCorpus:
    """What can be worked out about a corpus, each part when it is first asked for."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._indexes: dict[str, Index] = {}
        self._posteriors: dict[str, Floats] = {}

    def index(self, weighting: str) -> Index:
        if weighting not in self._indexes:
            key = fingerprint("index", self.corpus.digest)
            arrays = cached_arrays(key, lambda: build_index(self.corpus.pages.texts))
            self._indexes[weighting] = Index(arrays, weighting)
        return self._indexes[weighting]

    def vectors(self, embed: Embedder) -> Floats:
        """The embedding of each page's opening."""
        pages = self.corpus.pages.texts
        return embed(
            " ".join(text.split(maxsplit=_EMBEDDED_WORDS)[:_EMBEDDED_WORDS]) for text in pages
        )

    def posteriors(self, settings: InterestSettings) -> Floats:
        """P(c|D) for every page."""
        learning = settings.classifier, settings.training_pages, settings.seed
        key = fingerprint("posteriors", self.corpus.digest, learning)

        def compute() -> dict[str, Floats]:
            return {"posteriors": classify(self.fit(settings), self.corpus.pages.texts)}

        if key not in self._posteriors:
            self._posteriors[key] = cached_arrays(key, compute)["posteriors"]
        return self._posteriors[key]

    def fit(self, settings: InterestSettings) -> "PageClassifier":
        """A classifier that has learned from the labelled pages."""
        from ltr.preferences.dmoz.classifiers import (
            PageClassifier,  # a warm start needs no scikit-learn
        )

        pages = self.corpus.pages
        rows = np.flatnonzero(pages.labels != UNLABELLED)[: settings.training_pages]
        texts, labels = [pages.texts[row] for row in rows], pages.labels[rows]
        if len(set(labels)) < 2 or not any(map(terms, texts)):
            cause = "a classifier needs labelled pages with words, in two classes or more"
            raise InputError(f"{cause}; add some, or raise training_pages", self.corpus.path)
        return PageClassifier(settings.classifier, texts, labels, settings.seed)


def classify(classifier: "PageClassifier", texts: Sequence[str]) -> Floats:
    """P(c|D) for any number of texts, in batches."""
    batches = [texts[start : start + _BATCH_PAGES] for start in range(0, len(texts), _BATCH_PAGES)]
    return np.concatenate(list(parallel_map(classifier.classify, batches, "classifying pages")))
