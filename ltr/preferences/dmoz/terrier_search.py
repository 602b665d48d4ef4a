"""Equation 8 with a PyTerrier retriever in the place of the corpus's own index."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr.core.arrays import Floats
from ltr.core.errors import InputError
from ltr.preferences.dmoz.corpus import CLASSES
from ltr.preferences.dmoz.indexed_corpus import IndexedCorpus, classify
from ltr.preferences.dmoz.settings import InterestSettings
from ltr.text.terms import terms, words

if TYPE_CHECKING:
    from pyterrier import Transformer

    from ltr.preferences.dmoz.classifiers import PageClassifier

_BATCH_QUERIES = 500


class TerrierSearch:
    """`retriever` maps a frame of `qid, query` to one of `qid, docno, score` and perhaps `text`.

    Without `text`, each `docno` must be the id of a page of the corpus.
    """

    def __init__(
        self, retriever: "Transformer", indexed: IndexedCorpus, settings: InterestSettings
    ) -> None:
        self._retriever, self._indexed, self._settings = retriever, indexed, settings
        self._posteriors: dict[str, Floats] = {}
        self._terms: dict[str, frozenset[str]] = {}

    def __call__(self, names: pa.Array, cities: pa.Array | None = None) -> Floats:
        """P(c|name), or zeros where nothing is retrieved but pages about the city."""
        places = [""] * len(names) if cities is None else cities.to_pylist()
        pairs = list(zip(names.to_pylist(), places, strict=True))
        asked = [pair for pair in dict.fromkeys(pairs) if set(terms(pair[0])) - set(terms(pair[1]))]
        means: dict[tuple[str, str], Floats] = {}
        for start in range(0, len(asked), _BATCH_QUERIES):
            batch = asked[start : start + _BATCH_QUERIES]
            for qid, docnos in self._retrieve(batch).groupby("qid")["docno"]:
                if top := self._about_the_name(docnos.tolist(), *batch[int(qid)]):
                    means[batch[int(qid)]] = np.mean([self._posteriors[d] for d in top], axis=0)
        nothing = np.zeros(len(CLASSES))
        return np.array([means.get(p, nothing) for p in pairs], np.float32).reshape(
            -1, len(CLASSES)
        )

    def _retrieve(self, batch: list[tuple[str, str]]) -> pd.DataFrame:
        """The results, best first, once each of their documents has been classified."""
        # Plain words, since punctuation is syntax to Terrier's query parser.
        queries = [" ".join(words(f"{name} {city}")) for name, city in batch]
        found = self._retriever(
            pd.DataFrame({"qid": map(str, range(len(batch))), "query": queries})
        )
        if not len(found):
            return pd.DataFrame(columns=["qid", "docno"])
        if lacking := {"qid", "docno", "score"} - set(found.columns):
            raise InputError(
                f"the retriever's results lack the column {', '.join(sorted(lacking))}"
            )
        found = found.astype({"docno": str})
        new = found.drop_duplicates("docno")
        new = new[[docno not in self._posteriors for docno in new["docno"]]]
        if len(new):
            self._learn(new)
        return found.sort_values(["score", "docno"], ascending=False)

    def _learn(self, documents: pd.DataFrame) -> None:
        docnos = documents["docno"].tolist()
        if "text" in documents:
            texts = documents["text"].fillna("").tolist()
            posteriors = classify(self._classifier, texts)
        elif unknown := [docno for docno in docnos if docno not in self._rows]:
            raise InputError(
                f"the retriever gave the document '{unknown[0]}', which is not in the corpus; "
                "have it give a text column too, as `retriever >> pt.text.get_text(...)` does"
            )
        else:
            rows = [self._rows[docno] for docno in docnos]
            texts = [self._indexed.corpus.pages.texts[row] for row in rows]
            posteriors = self._indexed.posteriors(self._settings)[rows]
        self._terms.update(zip(docnos, (frozenset(terms(text)) for text in texts), strict=True))
        self._posteriors.update(zip(docnos, posteriors, strict=True))

    def _about_the_name(self, docnos: list[str], name: str, city: str) -> list[str]:
        """A page with no word of either stays: a dense retriever found it by its meaning."""
        place = set(terms(city))
        own = set(terms(name)) - place
        kept = [d for d in docnos if own & self._terms[d] or not place & self._terms[d]]
        return kept[: self._settings.documents]

    @cached_property
    def _classifier(self) -> "PageClassifier":
        return self._indexed.fit(self._settings)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {docno: row for row, docno in enumerate(self._indexed.corpus.pages.ids)}
