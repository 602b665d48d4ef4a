"""Pairs of features that work together, such as weather × terrace, which no linear model can hold.

Each fold's training requests choose the pairs (see additive.py). A pair is named only if it then
puts more of the held-out candidates in the right order than a curve for each feature does. An
order owes nothing to the scale of the grades, so effects that merely add up never pass.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ltr.core.arrays import Floats, Ints
from ltr.core.ordering import hash_ids
from ltr.core.parallel import one_blas_thread, parallel_map
from ltr.core.tables.results import ResultSheet
from ltr.experiments.additive import AdditiveModel, Form, Pairs, Term, fit_additive
from ltr.experiments.experiment import Experiment
from ltr.features.chunks import CHUNK_PAIRS
from ltr.features.table import FeatureTable
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.lambdamart import LambdaMartRanker
from ltr.rankers.ranker import Ranker, ranked_rows
from ltr.trec.evaluation.significance import SIGNIFICANT, PairedTest, correct, paired_test

TOP = 30
"""Of a longer list, only the linear model's best candidates count: that is where order matters."""
MAX_FEATURES = 40
"""Of more features, those with the most split gain in the fold's LambdaMART."""
MAX_ROWS, MAX_PAIRS = 150_000, 75_000
"""A fold has from a fifth to a third of these, and beyond that a seeded sample of the requests."""
LEAST_GAIN = 0.002
"""A pair that puts a smaller share of the candidates' pairs right is not worth naming."""
_LITTLE = 0.25
"""An effect of under this share of the other side's is said to matter little."""
_NEAR_COPY = 0.85
"""Features that correlate so closely within requests move together in a curve."""
_PROBED_ROWS = 200


@dataclass(frozen=True, eq=False)
class Interaction:
    """The effect of `feature` on the order depends on `condition`, another feature."""

    feature: str
    condition: str
    sentence: str
    gain: float
    """The share of held-out pairs of a better and a worse candidate that it puts in order."""
    interval: tuple[float, float]
    p: float
    learned: str
    """Whether LambdaMART's scores have it too: "yes", "partly" or "no"."""
    curves: pd.DataFrame
    """The effect in log-odds at some values of `feature`: a column for each side of `condition`."""
    is_ordered: bool
    """Whether those values are numbers, so that a line may join them."""


@dataclass(frozen=True, eq=False)
class Interactions:
    """The interactions that hold on held-out requests."""

    found: Sequence[Interaction]
    """The strongest first."""
    in_order: Mapping[str, float]
    """The share of held-out pairs in order, by `linear`, the `curves` alone and `lambdamart`."""
    why_not: str = ""
    """Why there was no search, if there was none."""

    def partners(self, feature: str) -> list[str]:
        """The features with which this one interacts."""
        pairs = [{each.feature, each.condition} for each in self.found]
        return [min(pair - {feature}) for pair in pairs if feature in pair]

    def finding(self, most: int = 3) -> str:
        """The strongest ones in a sentence each, or that there is none."""
        if self.why_not:
            return f"Interactions were not looked for, as {self.why_not}."
        if not self.found:
            return "No interaction of two features was found that holds on held-out requests."
        return " ".join(interaction.sentence for interaction in self.found[:most])

    def sheet(self) -> ResultSheet:
        """A row for each interaction."""
        rows = [
            {"interaction": f"{each.feature} × {each.condition}", "gain": each.gain}
            | {"gain 95%": each.interval, "corrected p": each.p}
            | {"trees have it": each.learned, "in words": each.sentence.replace("`", "")}
            for each in self.found
        ]
        note = (
            "Gain: the rise in the share of held-out pairs of a better and a worse candidate that "
            "are in order, when the interaction joins a curve for each feature. The trees have "
            "it if it is at least half as strong in their scores, and partly from a sixth."
        )
        formats = {"gain": "+.1%", "gain 95%": "+.1%", "corrected p": ".2g"}
        return ResultSheet("Interactions", rows, [note, self.background()], formats)

    def background(self) -> str:
        """How far the learners get, and the curves without any interaction."""
        if not self.in_order:
            return ""
        return (
            "Of two venues in a request's top {top} that differ in grade, the linear model puts "
            "the better first {linear:.1%} of the time, a curve for each feature {curves:.1%}, "
            "and LambdaMART {lambdamart:.1%}."
        ).format(top=TOP, **self.in_order)


@one_blas_thread()
def find_interactions(experiment: Experiment) -> Interactions:
    """Search on the folds of an experiment that has run `linear` and `lambdamart`."""
    if experiment.study.refusal:
        return Interactions([], {}, "these clicks cannot be corrected for position")
    numbers = range(len(experiment.validation.folds))
    folds = [*filter(None, parallel_map(partial(_search, experiment), numbers, "Interactions"))]
    if not folds:
        return Interactions([], {}, "no request has a better and a worse candidate near its top")
    votes = Counter(pair for fold in folds for pair in fold.gains)
    agreed = [pair for pair, count in votes.items() if 2 * count > len(folds)]
    in_order = pd.concat([fold.in_order for fold in folds])
    tests = []
    for pair in agreed:
        gains = np.concatenate([f.gains.get(pair, np.zeros(len(f.in_order))) for f in folds])
        tests.append(paired_test(gains, np.zeros(len(gains)), "t", in_order.index.tolist()))
    found = [
        _describe(pair, [fold for fold in folds if pair in fold.gains], test, p)
        for pair, test, p in zip(agreed, tests, correct(tests), strict=True)
        if p < SIGNIFICANT and test.difference >= LEAST_GAIN
    ]
    return Interactions(sorted(found, key=lambda each: -each.gain), in_order.mean().to_dict())


class _Fold(NamedTuple):
    """What one fold's training requests chose, and what that was worth on its held-out ones."""

    model: AdditiveModel
    names: tuple[str, ...]
    """The features that `model` reads."""
    trees: Ranker
    held_out: FeatureTable
    in_order: pd.DataFrame
    """Each held-out request's share of pairs in order: by person, with a column for each model."""
    gains: Mapping[frozenset[str], Floats]
    """For each pair of features, how much it adds to those shares."""

    def score(self, table: FeatureTable) -> Floats:
        return self.model.scores(table.select(self.names).values)[-1]


def _search(experiment: Experiment, fold: int) -> _Fold | None:
    validation, seed = experiment.validation, experiment.study.settings.seed
    linear, trees = (experiment.outcomes[name].rankers[fold] for name in ("linear", "lambdamart"))
    assert linear
    assert isinstance(trees, LambdaMartRanker)
    names, count = validation.tested.table.names, int(np.clip(len(validation.folds), 3, 5))
    if len(names) > MAX_FEATURES:
        most = np.sort(np.argsort(-trees.gains(), kind="stable")[:MAX_FEATURES])
        names = tuple(trees.features[at] for at in most)
    training, pairs = _sample(validation.training(fold), linear, MAX_ROWS // count, seed)
    tested = validation.tested.take(validation.folds[fold].test)
    held_out, checks = _sample(tested, linear, MAX_ROWS // count, seed)
    if not (len(pairs.request) and len(checks.request)):
        return None
    pairs = pairs.sample(MAX_PAIRS // count, seed)
    people = pd.factorize(tested.requests["user_id"].to_numpy()[pairs.request])[0]
    categorical = [at for at, name in enumerate(names) if name in training.categories]
    model = fit_additive(training.select(names).values, categorical, pairs, people)

    requests, request = np.unique(checks.request, return_inverse=True)

    # Not by each request's own sum of weights, which depends on where its clicks were.
    weights = checks.weight / np.bincount(request)[request]
    weights *= len(requests) / weights.sum()

    def share_in_order(scores: Floats) -> Floats:
        right = (1 + np.sign(scores[checks.better] - scores[checks.worse])) / 2
        return np.asarray(np.bincount(request, right * weights), float)

    steps = [share_in_order(scores) for scores in model.scores(held_out.select(names).values)]
    gains: dict[frozenset[str], Floats] = {}
    for k, term in enumerate(model.terms, 1):
        # Against the best model so far: undoing the harm of an earlier term is no gain.
        gain = steps[k] - max(steps[:k], key=np.mean)
        gains[_pair(term, names)] = gains.get(_pair(term, names), 0) + gain
    in_order = pd.DataFrame({"curves": steps[0]}, tested.requests["user_id"].iloc[requests])
    for name, ranker in (("linear", linear), ("lambdamart", trees)):
        in_order[name] = share_in_order(ranker.score(held_out))
    return _Fold(model, names, trees, held_out, in_order, gains)


def _pair(term: Term, names: Sequence[str]) -> frozenset[str]:
    return frozenset([names[term.first.column], names[term.second.column]])


def _sample(
    data: LabelledFeatures, linear: Ranker, rows: int, seed: int
) -> tuple[FeatureTable, Pairs]:
    """The top candidates of some requests, with their pairs of a better and a worse one."""
    table = data.table

    def top_of(block: slice) -> Ints:
        part = table.take(block)
        return np.asarray(block.start + ranked_rows(part, linear.score(part), seed, TOP))

    top = np.concatenate([*map(top_of, table.blocks(CHUNK_PAIRS))])
    listed = pd.DataFrame({"request": table.query[top], "grade": data.relevance[top]})
    listed["seen"] = 1.0 if data.position is None else _chance_of_seen(data)[top]
    grades = listed.groupby("request")["grade"].agg(["size", "min", "max"])
    sizes = grades["size"][grades["min"] < grades["max"]]
    sizes = sizes.iloc[np.argsort(hash_ids(table.query_ids[sizes.index], seed))]
    kept = listed["request"].isin(sizes.index[sizes.cumsum() <= rows]).to_numpy()
    listed = listed[kept].reset_index(drop=True).reset_index(names="row")
    better = listed[listed["grade"] > listed["request"].map(grades["min"])]
    pairs = better.merge(listed, on="request")
    pairs = pairs[pairs["grade_x"] > pairs["grade_y"]]
    columns = (pairs[name].to_numpy() for name in ("row_x", "row_y", "request", "seen_y"))
    return table.take(top[kept]), Pairs(*columns)


def _chance_of_seen(data: LabelledFeatures) -> Floats:
    """The chance that each row of a log was seen, given whether it was clicked.

    A click needs a look. If a venue without one counts only as far as it had a look too, then
    neither side of a pair gains from its position, and the old ranker's tastes are not named.
    """
    seen, clicked = data.seen.clip(1e-6, 1), data.relevance > 0
    liked = min(clicked.sum() / max(seen.sum(), 1), 0.5)
    return np.where(clicked, 1, seen * (1 - liked) / (1 - seen * liked))


def _describe(
    pair: frozenset[str], folds: Sequence[_Fold], test: PairedTest, p: float
) -> Interaction:
    """Put a pair's strongest term into words and curves, by partial dependence."""
    terms = [(term, f) for f in folds for term in f.model.terms if _pair(term, f.names) == pair]
    term, source = max(terms, key=lambda found: found[0].strength)
    table = source.held_out.select(source.names)

    def suits_a_condition(form: Form) -> tuple[bool, bool]:
        """A feature of the request does best, and then one that is cut in two anyway."""
        read = form(table.values)
        return bool(np.allclose(read, table.request_means(read))), form.kind != "rising"

    varied, given = sorted([term.first, term.second], key=suits_a_condition)
    if given.kind == "rising":
        middle = np.nanquantile(table.values[:, given.column], 0.5, method="lower")
        given = Form(given.column, "above", (min(float(middle), given.points[-2]),))
    feature, condition = table.names[varied.column], table.names[given.column]
    grid = _grid(varied, table)
    heights = replace(varied, column=0)(grid[:, None])

    def effects(fold: _Fold, score: Callable[[FeatureTable], Floats]) -> tuple[Floats, float]:
        """The two sides' curves, and how far their slopes differ in deviations of the score."""
        rows, scores = fold.held_out, score(fold.held_out)
        changes = _changes(rows, feature, grid, condition)
        is_met = replace(given, column=rows.names.index(condition))(rows.values) == 1
        sides = np.array([_curve(score, rows.take(s), changes) for s in (is_met, ~is_met)])
        spread = np.std(scores - rows.request_means(scores)) or 1
        return sides, (sides[0] - sides[1]) @ heights / spread

    sides, ours = zip(*(effects(fold, fold.score) for fold in folds), strict=True)
    share = np.nansum([effects(fold, fold.trees.score)[1] for fold in folds]) / np.nansum(ours)
    learned = "yes" if share >= 1 / 2 else "partly" if share >= 1 / 6 else "no"
    curves = pd.DataFrame(np.nanmean(sides, axis=0).T, columns=_in_words(given, table))
    sentence = _sentence(_subject(varied, table), heights @ curves)
    labels = table.categories.get(feature)
    curves.index = pd.Index(
        "unknown" if np.isnan(value) else labels[int(value)] if labels else _number(value)
        for value in grid
    )
    curves.columns = curves.columns.str.replace("`", "")
    is_ordered = not labels and varied.kind != "unknown"
    return Interaction(
        feature, condition, sentence, test.difference, test.interval, p, learned, curves, is_ordered
    )


def _number(value: float) -> str:
    """Three significant digits, but all of those before the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _grid(form: Form, table: FeatureTable) -> Floats:
    """A few values of a feature, among which the form varies."""
    column = pd.Series(table.values[:, form.column], dtype=float)
    if table.names[form.column] in table.categories:
        values = [*column.value_counts().index[:4], *form.points]
    else:
        values = column.quantile([0.05, 0.25, 0.5, 0.75, 0.95], "nearest").tolist()
        if form.kind != "unknown" and np.ptp(replace(form, column=0)(np.c_[values])) == 0:
            values += [column.min(), column.max()]
    return np.unique([*values, *[np.nan] * (form.kind == "unknown")])


def _changes(table: FeatureTable, feature: str, grid: Floats, condition: str) -> pd.DataFrame:
    """A row for each value of the feature, with the usual values of its near-copies there.

    A model may credit a price's effect to the price beside its list's, so both must move.
    """
    changes, frame = pd.DataFrame({feature: grid}), pd.DataFrame(table.values, columns=table.names)
    if feature in table.categories or np.isnan(grid).any():
        return changes
    centred = frame - table.request_means(table.values)
    others = centred.drop(columns=[feature, condition, *table.categories], errors="ignore")
    with np.errstate(divide="ignore", invalid="ignore"):
        copies = others.columns[others.corrwith(centred[feature]).abs() > _NEAR_COPY]
    for at, value in enumerate(grid):
        nearest = (frame[feature] - value).abs().nsmallest(1 + len(frame) // 20).index
        for name in copies:
            changes.loc[at, name] = frame.loc[nearest, name].median()
    return changes


def _curve(
    score: Callable[[FeatureTable], Floats], table: FeatureTable, changes: pd.DataFrame
) -> Floats:
    """The mean score of some rows under each row of `changes` in turn, centred on 0."""
    if not len(table):
        return np.full(len(changes), np.nan)
    rows = np.arange(0, len(table), 1 + len(table) // _PROBED_ROWS)
    probes = table.take(np.repeat(rows, len(changes))).copy()
    for name, values in changes.items():
        probes.values[:, table.names.index(name)] = np.tile(values, len(rows))
    means = score(probes).reshape(len(rows), -1).mean(axis=0)
    return np.asarray(means - means.mean(), float)


def _in_words(form: Form, table: FeatureTable) -> tuple[str, str]:
    """Where a form is 1 and where it is 0, as in "`price` is above 3"."""
    name = table.names[form.column]
    if form.kind == "unknown":
        return f"`{name}` is unknown", f"`{name}` is known"
    if form.kind == "is":
        label = table.categories[name][int(form.points[0])]
        return f"`{name}` is {label}", f"`{name}` is not {label}"
    values = pd.Series(table.column(name)).dropna().unique()
    if len(values) == 2:
        return f"`{name}` is {values.max():g}", f"`{name}` is {values.min():g}"
    cut = _number(form.points[0])
    return f"`{name}` is above {cut}", f"`{name}` is at most {cut}"


def _subject(form: Form, table: FeatureTable) -> str:
    """What a form measures, as in "A higher `price`"."""
    name = table.names[form.column]
    if form.kind == "unknown":
        return f"An unknown `{name}`"
    if form.kind == "is" or pd.Series(table.column(name)).nunique() == 2:
        return f"`{name}` = " + _in_words(form, table)[0].removeprefix(f"`{name}` is ")
    return f"A higher `{name}`"


def _sentence(subject: str, effects: pd.Series) -> str:
    """`effects` has the subject's effect on each side of the condition, by that side's words."""
    (where, larger), (elsewhere, smaller) = effects.sort_values(key=abs, ascending=False).items()
    verb = "helps" if larger > 0 else "hurts"
    if abs(smaller) < _LITTLE * abs(larger):
        return f"{subject} {verb} where {where}, and matters little where {elsewhere}."
    if smaller * larger < 0:
        return f"{subject} helps where {effects.idxmax()}, but hurts where {effects.idxmin()}."
    return f"{subject} {verb} more where {where} than where {elsewhere}."
