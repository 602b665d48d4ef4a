"""Paired tests of two systems on the same requests, by person, and their correction."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ltr.core.arrays import Floats
from ltr.core.errors import InputError, choose
from ltr.core.tables.results import Marked, ResultSheet
from ltr.trec.evaluation.beyond import family_of, lower_is_better
from ltr.trec.evaluation.intervals import (
    by_person,
    detectable_difference,
    mean_and_error,
    mean_interval,
)
from ltr.trec.evaluation.measures import is_geometric
from ltr.trec.evaluation.results import Evaluation

__all__ = ["PairedTest", "compare", "correct", "mean_interval", "paired_test", "paper_sheet"]

SIGNIFICANT = 0.05
RESAMPLES = 10_000
DECIMALS = 12
"""Differences are rounded to this, so that 0.6 − 0.4 ties with 0.4 − 0.2."""
_NEARLY = 1 - 1e-9
_CELLS_AT_ONCE = 1 << 17


def _t(sums: Floats, sizes: Floats, rng: np.random.Generator) -> float:
    from scipy.special import stdtr

    return float(2 * stdtr(len(sums) - 1, -_studentised(sums, sizes)))


def _wilcoxon(sums: Floats, sizes: Floats, rng: np.random.Generator) -> float:
    """The signed ranks of people's mean differences; zeros are dropped."""
    from scipy.stats import rankdata, wilcoxon

    means = np.round(sums / sizes, DECIMALS)
    means = means[means != 0]
    if 2 ** len(means) <= RESAMPLES:  # exact, ties or not
        return _randomisation(np.sign(means) * rankdata(np.abs(means)), sizes, rng)
    return float(wilcoxon(means).pvalue)


def _randomisation(sums: Floats, sizes: Floats, rng: np.random.Generator) -> float:
    """Swap the two systems for whole people: in every way if there are few, else at random."""
    sums = sums[sums != 0]
    people, total = len(sums), sums.sum()
    observed = abs(total) - 1e-9 * np.abs(sums).sum()
    if 2**people <= RESAMPLES:
        swaps = (np.arange(2**people)[:, None] >> np.arange(people)) & 1
        return float(np.mean(np.abs(total - 2 * (swaps @ sums)) >= observed))
    extreme = 0
    for count in _batches(people):
        bits = rng.integers(256, size=(count, (people + 7) // 8), dtype=np.uint8)
        swapped = np.unpackbits(bits, axis=1, count=people).astype(np.float64) @ sums
        extreme += int(np.sum(np.abs(total - 2 * swapped) >= observed))
    return (extreme + 1) / (RESAMPLES + 1)


def _bootstrap(sums: Floats, sizes: Floats, rng: np.random.Generator) -> float:
    """Resample people, shifted to a mean difference of 0, and compare the t statistics."""
    observed = _studentised(sums, sizes) * _NEARLY
    shifted = np.round(sums - sizes * sums.sum() / sizes.sum(), DECIMALS)
    if not shifted.any():  # resampling one repeated value says nothing
        return _randomisation(sums, sizes, rng)
    extreme = 0
    for count in _batches(len(sums)):
        drawn = rng.integers(len(sums), size=(count, len(sums)))
        extreme += int(np.sum(_studentised(shifted[drawn], sizes[drawn]) >= observed))
    return (extreme + 1) / (RESAMPLES + 1)


def _studentised(sums: Floats, sizes: Floats) -> Floats:
    mean, error = mean_and_error(sums, sizes)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.round(mean, DECIMALS) == 0, 0, np.abs(mean) / error)


def _batches(people: int) -> Iterator[int]:
    size = max(_CELLS_AT_ONCE // people, 1)
    return (min(size, RESAMPLES - done) for done in range(0, RESAMPLES, size))


TESTS: dict[str, Callable[[Floats, Floats, np.random.Generator], float]] = {
    "t": _t,
    "wilcoxon": _wilcoxon,
    "randomisation": _randomisation,
    "bootstrap": _bootstrap,
}
"""Each takes people's sums of differences and counts of requests, and gives a two-sided p."""

CORRECTIONS: dict[str, Callable[[Floats], Floats]] = {
    "holm": lambda p: np.maximum.accumulate(p * np.arange(len(p), 0, -1)),
    "bonferroni": lambda p: p * len(p),
    "fdr": lambda p: np.minimum.accumulate((p * len(p) / np.arange(1, len(p) + 1))[::-1])[::-1],
    "none": lambda p: p,
}
"""Each adjusts p-values that are in ascending order. `fdr` is Benjamini and Hochberg's."""


_IN_WORDS = {
    "t": "t-test",
    "wilcoxon": "Wilcoxon signed-rank test",
    "randomisation": "randomisation test",
    "bootstrap": "bootstrap test",
    "holm": "Holm's correction within each measure",
    "bonferroni": "Bonferroni's correction within each measure",
    "fdr": "Benjamini and Hochberg's correction within each measure",
    "none": "no correction",
}


@dataclass(frozen=True)
class PairedTest:
    """The mean of a − b, its 95% t interval, a two-sided p, and the requests that a wins."""

    difference: float
    interval: tuple[float, float]
    p: float
    wins: int
    ties: int
    losses: int
    detectable: float = np.nan
    """The smallest true difference that a t-test would find in 80% of samples like this."""

    @property
    def identical(self) -> bool:
        return not (self.wins or self.losses)


def paired_test(
    a: ArrayLike, b: ArrayLike, test: str = "t", clusters: ArrayLike | None = None, seed: int = 0
) -> PairedTest:
    """Compare two arrays of values on the same requests. `clusters` gives each one's person.

    Identical systems have p = 1. With one person, p is NaN. A pair with a NaN is left out.
    """
    method = choose(TESTS, _spelt(test), "test")
    if np.size(a) != np.size(b):
        raise InputError(
            f"a paired test needs the same requests, not {np.size(a)} and {np.size(b)}"
        )
    if hasattr(a, "align") and hasattr(b, "align"):
        a, b = a.align(b, join="left")  # pandas series pair by id, not by position
    differences = np.round(np.asarray(a, np.float64) - np.asarray(b, np.float64), DECIMALS)
    wins, ties, losses = (int(np.sum(np.sign(differences) == sign)) for sign in (1, 0, -1))
    sums, sizes = by_person(differences, clusters)
    if not len(sums):
        return PairedTest(np.nan, (np.nan, np.nan), np.nan, 0, 0, 0)
    p = np.nan if wins or losses else 1.0
    if (wins or losses) and len(sums) > 1:
        sums = np.round(sums, DECIMALS)
        fixed = np.lexsort((sizes, sums))  # the same draws however the requests are ordered
        p = method(sums[fixed], sizes[fixed], np.random.default_rng(seed))
    mean = round(float(sums.sum() / sizes.sum()), DECIMALS) + 0.0
    detectable = detectable_difference(differences, clusters) if wins or losses else np.nan
    return PairedTest(mean, mean_interval(differences, clusters), p, wins, ties, losses, detectable)


def _spelt(test: str) -> str:
    return test.lower().replace("ization", "isation")


def correct(p_values: Sequence[float | PairedTest] | Floats, method: str = "holm") -> Floats:
    """Adjust p-values, or those of tests, for their number.

    A NaN, and a test of identical systems, is no real comparison: its p stays, uncounted.
    """
    adjust = choose(CORRECTIONS, method.lower(), "correction")
    p = np.array([t.p if isinstance(t, PairedTest) else t for t in p_values], np.float64)
    identical = np.array([isinstance(t, PairedTest) and t.identical for t in p_values], bool)
    real = np.flatnonzero(~np.isnan(p) & ~identical)
    ascending = real[np.argsort(p[real])]
    p[ascending] = np.minimum(adjust(p[ascending]), 1)
    return p


def compare(
    evaluation: Evaluation,
    baseline: str,
    measures: Sequence[str] | None = None,
    *,
    test: str = "t",
    correction: str = "holm",
    seed: int = 0,
) -> ResultSheet:
    """Test each other system of an evaluation against a baseline.

    Parameters
    ----------
    evaluation
        From `ltr.evaluate`, or an experiment's `.evaluation`.
    baseline
        The name of one of its systems.
    measures
        Some of its measures; all by default.
    test
        `t`, `wilcoxon`, `randomisation` or `bootstrap`. Each is two-sided and paired, and goes by
        person if the evaluation knows the people.
    correction
        `holm`, `bonferroni`, `fdr` or `none`, applied to each measure's tests together.
    seed
        Seeds the draws of the last two tests.

    Returns
    -------
    ResultSheet
        A row for each measure and system: the mean difference `Δ` and its interval, `wins`, `ties`,
        `losses`, `p`, `corrected p`, and the smallest `detectable` difference. Print it, or take
        its `.frame`.

    Examples
    --------
    >>> import ltr
    >>> qrels = {"1": {"a": 1}, "2": {"a": 1}}
    >>> runs = {"old": {"1": {"a": 1}, "2": {"b": 1}}, "new": {"1": {"a": 1}, "2": {"a": 1}}}
    >>> scored = ltr.evaluate(qrels, runs, "RR")
    >>> ltr.compare(scored, "old").frame[["system", "Δ", "wins", "p"]].round(2).values.tolist()
    [['new', 0.5, 1, 0.5]]
    """
    systems = [system for system in evaluation.systems if system != baseline]
    if not systems:
        raise InputError(f"there is no run to compare with the baseline '{baseline}'")
    rows, measures = [], measures or evaluation.measures
    for measure in measures:
        theirs = evaluation.paired_values(baseline, measure)
        ours = (evaluation.paired_values(system, measure) for system in systems)
        tests = [paired_test(values, theirs, test, evaluation.clusters, seed) for values in ours]
        for system, t, p in zip(systems, tests, correct(tests, correction).tolist(), strict=True):
            row = {"measure": measure, "system": system, "Δ": t.difference, "Δ 95%": t.interval}
            row |= {"wins": t.wins, "ties": t.ties, "losses": t.losses}
            if lower_is_better(measure):
                row |= {"wins": t.losses, "losses": t.wins}
            if family_of(measure) == "Coverage":
                row["Δ"] = evaluation.mean(system, measure) - evaluation.mean(baseline, measure)
                row |= dict.fromkeys(["wins", "ties", "losses"])
            rows.append(row | {"p": t.p, "corrected p": p, "detectable": t.detectable})
    notes = [
        f"Two-sided paired test: {test}. Correction within each measure: {correction}.",
        evaluation.extent(),
        "detectable: the smallest true Δ that an uncorrected t-test would find 4 times in 5.",
        *(f"{m}: Δ is the logarithm of the ratio." for m in measures if is_geometric(m)),
    ]
    formats = {"Δ": "+.4f", "Δ 95%": "+.4f", "p": ".3g", "corrected p": ".3g"}
    return ResultSheet(f"Against {baseline}", rows, notes, formats)


def paper_sheet(
    evaluation: Evaluation,
    baseline: str | None = None,
    *,
    test: str = "t",
    correction: str = "holm",
    seed: int = 0,
    title: str = "",
) -> ResultSheet:
    """A paper's table of means, with the best in bold and marks of significance.

    Parameters
    ----------
    evaluation
        From `ltr.evaluate`, or an experiment's `.evaluation`.
    baseline
        The system to test against: ↑ or ↓ marks a mean that differs from its mean at p < 0.05.
    test, correction, seed
        As in `ltr.compare`.
    title
        Shown above the table.

    Returns
    -------
    ResultSheet
        A row for each system. `.save("table.tex")` writes it as LaTeX, with its legend.

    Examples
    --------
    >>> import ltr
    >>> qrels = {"1": {"a": 1}, "2": {"a": 1}}
    >>> runs = {"old": {"1": {"a": 1}, "2": {"b": 1}}, "new": {"1": {"a": 1}, "2": {"a": 1}}}
    >>> scored = ltr.evaluate(qrels, runs, "RR")
    >>> ltr.paper_sheet(scored, "old").cells()  # * stands for bold
    [['system', 'RR'], ['old', '0.5000'], ['new', '*1.0000']]
    """
    marks, legend = {}, ["The best value is in bold."]
    if lowest := list(filter(lower_is_better, evaluation.measures)):
        legend.append(f"For {' and '.join(lowest)} that is the lowest.")
    if baseline is not None:
        for row in compare(evaluation, baseline, test=test, correction=correction, seed=seed).rows:
            if row["corrected p"] < SIGNIFICANT:
                marks[row["system"], row["measure"]] = "↑" if row["Δ"] > 0 else "↓"
        legend.append(
            f"↑ and ↓: significantly above and below {baseline} (p < {SIGNIFICANT}, two-sided "
            f"paired {_IN_WORDS[_spelt(test)]}, {_IN_WORDS[correction.lower()]})."
        )
    rows: dict[str, dict[str, object]] = {
        system: {"system": system} for system in evaluation.systems
    }
    formats = dict.fromkeys(evaluation.measures, ".4f") | evaluation.formats
    for measure, spec in formats.items():
        means = {system: evaluation.mean(system, measure) for system in rows}
        known = [mean for mean in means.values() if not np.isnan(mean)]
        best = (min if measure in lowest else max)(known, default=np.nan)
        for system, mean in means.items():
            bold = measure not in evaluation.counts and format(mean, spec) == format(best, spec)
            rows[system][measure] = Marked(mean, bold, marks.get((system, measure), ""))
    legend.append(evaluation.extent())
    return ResultSheet(title, list(rows.values()), formats=formats, legend=" ".join(legend))
