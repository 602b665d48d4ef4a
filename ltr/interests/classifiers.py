"""P(c|D): the classifiers that sort a page into the 13 DMOZ classes (section 4.2.1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ltr.core.arrays import Floats, Ints
from ltr.core.text import terms
from ltr.interests.corpus import CLASSES


class PageClassifier:
    """A classifier, fitted to the labelled texts."""

    def __init__(self, name: str, texts: Sequence[str], labels: Ints, seed: int = 0) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        steps = TfidfVectorizer(analyzer=terms), LogisticRegression(C=30)
        self._model: Any = make_pipeline(*steps).fit(texts, labels)

    def classify(self, texts: Sequence[str]) -> Floats:
        """One distribution over CLASSES for each text."""
        result = np.zeros((len(texts), len(CLASSES)))
        result[:, self._model.classes_] = self._model.predict_proba(texts)
        return result
