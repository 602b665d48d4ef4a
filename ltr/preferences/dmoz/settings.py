"""The settings of the interest model."""

from typing import Literal

from pydantic import Field

from ltr.core.settings import Settings

Retrieval = Literal["auto", "bm25", "dph", "lm", "dense", "pyterrier"]
Classifier = Literal["calibrated", "naive-bayes", "random-forest", "decision-tree"]


class InterestSettings(Settings):
    """How a like or a venue becomes a distribution over the DMOZ classes."""

    corpus: str = "auto"
    """dmoz-pages, bundled, or a file of pages; auto is dmoz-pages if fetched, else bundled."""
    retrieval: Retrieval = "auto"
    """dense, bm25, dph, lm or pyterrier; auto is dense where that is cheap enough, else bm25."""
    documents: int = Field(default=10, ge=1, le=1000)
    """How many of the top documents are averaged."""
    classifier: Classifier = "calibrated"
    """calibrated, naive-bayes, random-forest or decision-tree."""
    training_pages: int = Field(default=20_000, ge=100, le=500_000)
    """The classifier learns from a random sample of at most this many labelled pages."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds the classifier. In an experiment, unset, the experiment's seed."""


PAPER: dict[str, str | int] = {
    "retrieval": "lm",
    "documents": 40,
    "classifier": "decision-tree",
    "training_pages": 5000,
}
"""The paper's own choice: `settings.but(**PAPER)`."""
