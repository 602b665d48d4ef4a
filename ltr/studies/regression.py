"""Inference about the linear ranker's weights."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtr

from ltr.core.arrays import Floats, Ints
from ltr.rankers.linear import Design
from ltr.rankers.settings import LinearSettings

MAX_INFLATION = 10.0
"""A feature whose variance inflation factor is higher is called collinear."""


def p_values(design: Design, people: Ints, settings: LinearSettings) -> Floats:
    """Two-sided p of each ridge weight, by the sandwich estimator clustered by person.

    NaN for a feature that never varies, and where there is only one person. Without a penalty,
    also for one that is an exact combination of others, since its weight could be anything.
    """
    bread = design.inverse(settings)
    weights = bread @ design.x.T @ design.y
    residuals = design.y - design.x @ weights
    scores = pd.DataFrame(design.x * residuals[:, None]).groupby(people).sum().to_numpy()
    clusters = len(scores)
    identified = np.diag(bread @ (design.x.T @ design.x)) > 1 - 1e-4
    defined = design.varies & (identified | (settings.strength > 0))
    influence = (scores - scores.mean(axis=0)) @ bread
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.sqrt(np.sum(influence**2, axis=0) * clusters / (clusters - 1))
        return np.where(defined, 2 * stdtr(clusters - 1, -np.abs(weights / errors)), np.nan)


def collinear_partners(design: Design, names: Sequence[str]) -> list[str]:
    """For each collinear feature, the one that best stands in for it; for the others, ""."""
    correlations = design.x.T @ design.x / len(design.x)
    precision = np.linalg.inv(correlations + np.diag(np.where(design.varies, 1e-6, 1)))
    inflation = np.diag(precision)
    closeness = np.abs(precision - np.diag(inflation))
    return [
        names[partner] if factor > MAX_INFLATION else ""
        for partner, factor in zip(closeness.argmax(axis=1), inflation, strict=True)
    ]
