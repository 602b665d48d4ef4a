"""P(c|D): the classifiers that sort a page into the 13 DMOZ classes (section 4.2.1).

The paper's three see word frequencies, as there. The default also sees parts of words, which
carry much of the meaning in text as short and as run-together as a page's metadata.
"""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array, hstack
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from ltr.core.arrays import Floats, Ints
from ltr.preferences.dmoz.corpus import CLASSES
from ltr.text.terms import terms, word_parts
from ltr.text.vectors import Tokeniser, count_words

_OPENING = 5000  # characters: a page's class is plain from these, and a long page costs no more
_CALIBRATION_FOLDS = 3


class CalibratedSvm:
    """A linear SVM whose margins become probabilities by temperature scaling.

    scikit-learn's own calibration refuses a class with fewer pages than folds.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def fit(self, features: csr_array, labels: Ints) -> Self:
        self.classes_, labels = np.unique(labels, return_inverse=True)
        folds = np.argsort(np.argsort(labels, kind="stable")) % _CALIBRATION_FOLDS
        margins = np.full((len(labels), len(self.classes_)), -np.inf)
        for fold in np.unique(folds):
            train, test = folds != fold, folds == fold
            if len(set(labels[train])) > 1:
                svm = self._fit_svm(features[train], labels[train])
                margins[np.ix_(test, svm.classes_)] = _margins(svm, features[test])
        self._scale = _best_scale(margins, labels)
        self._svm = self._fit_svm(features, labels)
        return self

    def predict_proba(self, features: csr_array) -> Floats:
        return np.asarray(softmax(self._scale * _margins(self._svm, features), axis=1))

    def _fit_svm(self, features: csr_array, labels: Ints) -> LinearSVC:
        return LinearSVC(C=0.5, tol=0.01, dual=True, random_state=self._seed).fit(features, labels)


def _margins(svm: LinearSVC, features: csr_array) -> Floats:
    margins = svm.decision_function(features)
    return np.asarray(margins if margins.ndim == 2 else np.c_[-margins, margins])


def _best_scale(margins: Floats, labels: Ints) -> float:
    """The factor on held-out margins under which the labels are likeliest."""
    own = margins[np.arange(len(labels)), labels]
    known = np.isfinite(own)  # a class's only page has no margin for its own class
    if not known.any():
        return 1.0
    gaps = margins[known] - own[known, None]
    return float(minimize_scalar(lambda s: logsumexp(s * gaps, axis=1).sum(), bounds=(1, 10)).x)


CLASSIFIERS: dict[str, Callable[[int], BaseEstimator]] = {
    "calibrated": CalibratedSvm,
    "naive-bayes": lambda seed: MultinomialNB(),
    "random-forest": lambda seed: RandomForestClassifier(random_state=seed),
    # The nearest to J48's defaults: splits by information, and two pages or more in a leaf.
    "decision-tree": lambda seed: DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=2, random_state=seed
    ),
}


class PageClassifier:
    """One of CLASSIFIERS, fitted to texts whose labels are positions in CLASSES."""

    def __init__(self, name: str, texts: Sequence[str], labels: Ints, seed: int = 0) -> None:
        tokenisers = (terms, word_parts) if name == "calibrated" else (terms,)
        self._vocabularies: dict[Tokeniser, dict[str, int]] = {a: {} for a in tokenisers}
        counts = self._count(texts, grow=True)
        weighted = counts if name == "calibrated" else []
        self._weights = [TfidfTransformer(sublinear_tf=True).fit(block) for block in weighted]
        self._model = CLASSIFIERS[name](seed).fit(self._weigh(counts), labels)

    def classify(self, texts: Sequence[str]) -> Floats:
        """One distribution over CLASSES for each text."""
        result = np.zeros((len(texts), len(CLASSES)), np.float32)
        result[:, self._model.classes_] = self._model.predict_proba(self._weigh(self._count(texts)))
        return result

    def _count(self, texts: Sequence[str], *, grow: bool = False) -> list[csr_array]:
        openings = [text[:_OPENING] for text in texts]
        return [count_words(openings, v, a, grow=grow) for a, v in self._vocabularies.items()]

    def _weigh(self, counts: list[csr_array]) -> csr_array:
        blocks = [tfidf.transform(c) for tfidf, c in zip(self._weights, counts, strict=False)]
        return hstack(blocks or counts, format="csr")
