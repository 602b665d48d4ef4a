"""What a linear model and LambdaMART each make of the same features (PITT section 4.4.4)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath
from ltr.core.settings import Setting
from ltr.core.tables.results import ResultSheet
from ltr.experiments.experiment import LEARNERS, Experiment
from ltr.experiments.importance import HeldOut
from ltr.experiments.interactions import Interactions, find_interactions
from ltr.experiments.leaderboard import Leaderboard
from ltr.experiments.report.manifest import Record, record_of
from ltr.experiments.result import StudyResult
from ltr.experiments.running import open_with_systems, run_experiment
from ltr.experiments.study import DatasetLike, Study
from ltr.experiments.wording import screen
from ltr.experiments.wording.findings import head_to_head
from ltr.experiments.wording.phrases import listing
from ltr.experiments.wording.tables import renamed
from ltr.rankers.lambdamart import LambdaMartRanker
from ltr.rankers.linear import Design, LinearRanker, NormalEquations
from ltr.rankers.settings import LinearSettings
from ltr.trec.evaluation.significance import correct

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

EFFECTS = 6
"""The shapes of so many features' effects are drawn."""
MAX_INFLATION = 10.0
"""A feature whose variance inflation factor is higher is called collinear."""
_MOST_LOG_ROWS = 1_000_000
"""Of a longer log, a sample of the lists gives the p values."""
_FLAT = 1e-8
"""A share of the largest variance that counts as none: a feature's categories add up to 1."""
_MATTERS = 0.05
"""The share of a model's contributions from which a feature counts as used."""
_MOST_FEATURES = 12
"""The terminal shows so many of the most used features, and any that is disputed."""
DISAGREEMENT = (
    f"The learners disagree on a feature that has {_MATTERS:.0%} or more of either's scores, if "
    "one's share is over three times the other's, the trees' effect is not monotone, or the signs "
    "are opposite. Smaller shares are not compared."
)


@dataclass(frozen=True, eq=False, repr=False)
class Weights(StudyResult):
    """What `compare_weights` found. `frame` has a row for each feature."""

    command, folder = "weights", "weights"

    study: Study
    measure: str
    frame: pd.DataFrame
    effects: Mapping[str, pd.DataFrame]
    """By feature: `value` and each learner's contribution there, in deviations of its score."""
    shuffles: int
    interactions: Interactions
    learners: Leaderboard
    """The scores of the two, with the linear model as the baseline."""

    @property
    def disputed(self) -> list[str]:
        """The features on which the learners disagree."""
        return list(self.frame.index[self.frame["disagreement"] != ""])

    def sheet(self) -> ResultSheet:
        rows = [
            {
                "feature": f.Index,
                "weight": f.weight,
                "± folds": f.spread,
                "p": f.corrected_p,
                "own p": f.own_p,
                "linear share": f.linear_share,
                "linear drop": f.linear_drop,
                "gain": f.gain,
                "SHAP": f.shap,
                "direction": f.direction,
                "trees drop": f.lambdamart_drop,
                "they disagree": f.disagreement,
                "collinear with": f.collinear,
            }
            for f in self.frame.itertuples()
        ]
        notes = [
            "Linear: weight is the change in grade for one standard deviation within a request, "
            "with its deviation over the folds.",
            "p tests that weight, which related features share; own p tests, by least squares, "
            "what the feature adds to all others. Both go by person, with Holm's correction.",
            "Linear share is a feature's share of that model's held-out scores, as SHAP is of the "
            "trees'.",
            DISAGREEMENT,
            "LambdaMART: shares of split gain and of held-out SHAP values; direction is the "
            "correlation of a feature with its SHAP values.",
            f"Drop: the fall in held-out {self.measure} when the feature is shuffled among a "
            "request's candidates or, where they all have one value, among requests.",
        ]
        formats = dict.fromkeys(("weight", "linear drop", "trees drop"), "+.4f")
        formats |= {"p": ".2g", "own p": ".2g", "direction": "+.2f"}
        formats |= dict.fromkeys(("linear share", "gain", "SHAP"), ".1%")
        title = f"Linear and LambdaMART weights: {self.study.label}, {self.study.describe_folds()}"
        return ResultSheet(title, rows, notes, formats)

    def sheets(self) -> list[ResultSheet]:
        return [self.sheet(), *[self.interactions.sheet()] * bool(self.interactions.found)]

    def finding(self) -> str:
        """Which learner is better, what each relies on, and the strongest interactions."""
        found = head_to_head(self.learners), self.reliance(), self.interactions.finding()
        return self.study.refusal or " ".join(found)

    def _brief_parts(self) -> list[list[str]]:
        sheet = self.sheet()
        rows = [r for at, r in enumerate(sheet.rows) if at < _MOST_FEATURES or r["they disagree"]]
        shown = {"feature": "feature", "weight": "linear weight", "linear share": "linear share"}
        shown |= {"SHAP": "trees' share", "they disagree": "they disagree" * bool(self.disputed)}
        notes = [
            "A share is the feature's part of a learner's held-out scores. A weight is the change "
            "in grade for one standard deviation.",
            f"These are {len(rows)} of {len(sheet.rows)} features." * (len(rows) < len(sheet.rows)),
        ]
        sheet = replace(sheet, rows=rows, notes=notes)
        return [screen.table(renamed(sheet, {name: shown.get(name) for name in sheet.columns}))]

    def main_effect(self) -> str:
        """How far the most used feature moves each learner's score, in a sentence."""
        name, effect = next(iter(self.effects.items()))
        linear, trees = (effect[learner].max() - effect[learner].min() for learner in LEARNERS)
        return (
            f"Over the values that are drawn, the most used feature, `{name}`, moves the linear "
            f"model's score by {linear:.1f} standard deviations, and LambdaMART's by {trees:.1f}."
        )

    def reliance(self) -> str:
        """The feature that each learner relies on most, and those on which they disagree."""
        frame = self.frame
        linear, trees = frame["linear_share"].idxmax(), frame["shap"].idxmax()
        most = f"The linear model relies most on `{linear}`, and LambdaMART on `{trees}`."
        if linear == trees:
            most = f"Both the linear model and LambdaMART rely most on `{linear}`."
        if not self.disputed:
            return most
        first = frame.loc[self.disputed[0]]
        return (
            f"{most} They disagree on {listing(self.disputed)}: `{first.name}` makes "
            f"{first['linear_share']:.0%} of the linear scores and {first['shap']:.0%} of the "
            f"trees' ({first['disagreement']})."
        )

    def plot(self, path: StrPath | None = None, *, kind: str = "shares") -> "Figure":
        """`shares`, `linear` weights, `drops`, `interactions`, `effects` or `disputed` effects."""
        from ltr.experiments.plots import effects_figure, interactions_figure, weights_figure

        shapes = {"effects": self.frame.index[:EFFECTS], "disputed": self.disputed[:EFFECTS]}
        choose(dict.fromkeys(("shares", "linear", "drops", "interactions", *shapes)), kind, "plot")
        if kind == "interactions":
            if not self.interactions.found:
                raise InputError("there is no interaction to draw")
            return interactions_figure(self.interactions.found).save(path)
        if kind not in shapes:
            return weights_figure(self.frame, kind, self.measure).save(path)
        if not len(shapes[kind]):
            raise InputError("the learners disagree on no feature")
        title = "The most used features" if kind == "effects" else "Where the learners disagree"
        return effects_figure({name: self.effects[name] for name in shapes[kind]}, title).save(path)

    def _record(self, options: dict[str, object]) -> Record:
        return record_of(self.study, {"shuffles": self.shuffles} | options)


def compare_weights(
    source: DatasetLike | Experiment, *, shuffles: int = 3, **settings: Setting
) -> Weights:
    """Compare how a linear model and LambdaMART use each feature, and find interactions.

    Parameters
    ----------
    source, **settings
        As for `ltr.open_study`, or a finished experiment.
    shuffles
        How often each feature is shuffled, to measure what the models lose without it.

    Returns
    -------
    Weights
        Its `frame` has the linear weight, SHAP share and drops of each feature, and its
        `interactions` the pairs of features that work together.

    Examples
    --------
    >>> ltr.compare_weights("demo").plot("weights.pdf")  # doctest: +SKIP
    """
    if shuffles < 1:
        raise InputError(f"shuffles must be 1 or more, not {shuffles}")
    if isinstance(source, Experiment) and not settings and set(LEARNERS) <= set(source.outcomes):
        experiment = source
    else:
        experiment = run_experiment(*open_with_systems(source, LEARNERS, settings))
    study, names = experiment.study, experiment.study.table.names
    linear = [r for r in experiment.outcomes["linear"].rankers if isinstance(r, LinearRanker)]
    trees = [
        r for r in experiment.outcomes["lambdamart"].rankers if isinstance(r, LambdaMartRanker)
    ]
    weights = np.array([ranker.weights for ranker in linear])
    gains = np.sum([ranker.gains() for ranker in trees], axis=0)

    data = study.judged.informative()
    others = []
    if study.curve:
        data = data.take(np.cumsum(data.active) % (1 + len(data.table) // _MOST_LOG_ROWS) == 0)
        others = [NormalEquations.of(replace(data, curve=c)) for c in study.curve.plausible()]
    design = Design(data)
    people = pd.factorize(data.requests["user_id"])[0][data.table.query]
    p = p_values(design, people, study.settings.rankers.linear, others)
    held = {name: HeldOut(experiment, name) for name in LEARNERS}
    frame = pd.DataFrame(
        {
            "weight": weights.mean(axis=0),
            "spread": weights.std(axis=0, ddof=min(1, len(weights) - 1)),
            "p": p,
            "corrected_p": correct(p),
            "own_p": correct(p_values(design, people, LinearSettings(strength=0), others)),
            "linear_share": held["linear"].shares(),
            "linear_drop": held["linear"].drops(shuffles),
            "gain": gains / gains.sum(),
            "shap": held["lambdamart"].shares(),
            "direction": held["lambdamart"].directions(),
            "lambdamart_drop": held["lambdamart"].drops(shuffles),
            "collinear": collinear_partners(design, names, data.table.categorical),
        },
        pd.Index(names, name="feature"),
    )
    frame.loc[list(data.table.categories.keys() & {*names}), "direction"] = np.nan
    frame["disagreement"] = [
        _disagreement(*row)
        for row in frame[["linear_share", "shap", "weight", "direction"]].to_numpy()
    ]
    interactions = find_interactions(experiment)
    frame["interacts_with"] = [", ".join(interactions.partners(name)) for name in names]
    frame = frame.iloc[np.argsort(-(frame["shap"] + frame["linear_share"]), kind="stable")]
    disputed = frame.index[frame["disagreement"] != ""][:EFFECTS]
    effects = {
        name: pd.DataFrame({s: held[s].effect(name) for s in LEARNERS}).reset_index(names="value")
        for name in frame.index[:EFFECTS].union(disputed, sort=False)
    }
    learners = Leaderboard(experiment.evaluation.only(LEARNERS), "linear")
    return Weights(study, study.judged.measure, frame, effects, shuffles, interactions, learners)


def save_weights(
    source: DatasetLike | Experiment | Weights,
    out: StrPath = ".",
    *,
    figures: str = "svg",
    **keywords: Setting,
) -> Weights:
    """Compare the weights, and write the report in `runs/<name>/weights/`.

    Parameters
    ----------
    source, **keywords
        As for `ltr.compare_weights`. A finished result is only saved.
    out, figures
        The output folder, which is checked before the work; and "svg", "pdf" or "png".

    Returns
    -------
    Weights

    Examples
    --------
    >>> ltr.save_weights("demo", figures="pdf")  # doctest: +SKIP
    """
    return Weights.run_and_save(compare_weights, source, out, keywords, figures=figures)


def p_values(
    design: Design, people: Ints, settings: LinearSettings, others: Sequence[NormalEquations] = ()
) -> Floats:
    """Two-sided p of each feature's ridge weight, by the sandwich estimator clustered by person.

    The weights of a feature's categories get one Wald test. `others` are the equations under the
    other plausible curves of a log, by which the weights are uncertain too.

    NaN for a feature that never varies, and where there is only one person. Without a penalty,
    also for one that is an exact combination of others, since its weight could be anything.
    """
    equations = design.equations
    bread = equations.inverse(settings)
    weights = bread @ equations.xy
    residuals = design.y - design.x @ weights
    scores = pd.DataFrame(design.x * residuals[:, None]).groupby(people).sum().to_numpy()
    clusters, p = len(scores), np.full(equations.sources.max() + 1, np.nan)
    if clusters < 2:
        return p
    influence = (scores - scores.mean(axis=0)) @ bread
    covariance = influence.T @ influence * clusters / (clusters - 1)
    for other in others:
        shift = other.inverse(settings) @ other.xy * equations.scales / other.scales - weights
        covariance += np.outer(shift, shift)
    identified = np.diag(bread @ equations.xx) > 1 - 1e-4
    for feature in range(len(p)):
        at = np.flatnonzero((equations.sources == feature) & equations.varies)
        if len(at) > 1 or (len(at) and (settings.strength > 0 or identified[at].all())):
            own = covariance[np.ix_(at, at)]
            rank = np.linalg.matrix_rank(own, hermitian=True, rtol=_FLAT)
            wald = weights[at] @ np.linalg.pinv(own, _FLAT, hermitian=True) @ weights[at]
            p[feature] = fdtrc(rank, clusters - 1, wald / rank) if rank else 0
    return p


def collinear_partners(
    design: Design, names: Sequence[str], categorical: Sequence[int]
) -> list[str]:
    """For each collinear number, the one that best stands in for it; for the others, ""."""
    equations, partners = design.equations, [""] * len(names)
    numbers = ~np.isin(equations.sources, categorical)
    correlations, sources = equations.xx[np.ix_(numbers, numbers)], equations.sources[numbers]
    ridge = np.diag(np.where(equations.varies[numbers], 1e-6, 1))
    precision = np.linalg.inv(correlations / len(design.x) + ridge)
    closeness = np.abs(precision - np.diag(np.diag(precision)))
    for at in np.flatnonzero(np.diag(precision) > MAX_INFLATION):
        partners[sources[at]] = names[sources[closeness[at].argmax()]]
    return partners


def _disagreement(linear: float, trees: float, weight: float, direction: float) -> str:
    """How the learners differ on a feature, from their shares of it and its two signs; or ""."""
    if max(linear, trees) < _MATTERS:
        return ""
    if linear < trees / 3:
        return "trees use it more"
    if trees < linear / 3:
        return "linear uses it more"
    if abs(direction) < 0.3:
        return "not monotone"
    return "opposite signs" if weight * direction < 0 else ""
