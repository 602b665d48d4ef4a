"""The sections on the features: what they mean, an ablation, the weights and a score's parts."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ltr.core.tables.results import ResultSheet
from ltr.experiments.ablation import MODES, Ablation
from ltr.experiments.explanation import Explanation
from ltr.experiments.interactions import Interactions
from ltr.experiments.plots import MAX_ROWS, interactions_figure
from ltr.experiments.report.document import (
    Block,
    Bullets,
    Chart,
    Charts,
    SavedTable,
    Section,
    Table,
)
from ltr.experiments.report.systems import FILLED
from ltr.experiments.study import Study
from ltr.experiments.weights import DISAGREEMENT, Weights
from ltr.experiments.wording.phrases import counted, joined
from ltr.features.table import FeatureTable

_OPEN_ROWS = 25
_HOW = {
    "without": "Each learner is trained again without one {} at a time.",
    "alone": "Each learner is trained again on one {} alone.",
    "forward": "Each learner starts from nothing, and adds the best {} at each step.",
}


def ablation_sections(ablation: Ablation, folded: bool = False) -> list[Section]:
    """For each mode, a figure and a table."""
    sections = []
    for (mode, part), sheet in zip(
        ablation.frame.groupby("mode", sort=False), ablation.sheets(), strict=True
    ):
        caption = f"The change from all features, with its 95% interval. {FILLED}"
        caption += _cut(part["unit"].nunique())
        if mode == "forward":
            caption = (
                "Each step adds the best of the rest. Folds may choose differently, and × counts "
                "them. The dashed line is for all features."
            )
        name = f"ablation-{mode}"
        charts = Charts([Chart(name, partial(ablation.plot, mode=mode))], caption)
        found = f"{_HOW[mode].format(ablation.options.by)} {ablation.finding(mode)}"
        table = Table(name, sheet, folded, labels=2)
        sections.append(Section(MODES[mode][0], [found, charts, table]))
    return sections


def weights_sections(weights: Weights, folded: bool = False) -> list[Section]:
    """The two learners' use of each feature, and the shapes of the largest effects."""
    files = {"weights": "shares", "weights-linear": "linear", "weights-drops": "drops"}
    charts = [Chart(name, partial(weights.plot, kind=kind)) for name, kind in files.items()]
    caption = (
        f"† {DISAGREEMENT} A linear weight has its standard deviation over the folds. "
        f"{FILLED}{_cut(len(weights.frame))}"
    )
    shapes = (
        "A feature's mean contribution at each of its values, in standard deviations of the "
        "learner's score, on held-out requests."
    )
    effects = pd.concat(weights.effects, names=["feature", None]).reset_index("feature")
    table = Table("weights", _without_blanks(weights.sheet()), folded)
    kinds = {"effects": "effects"} | ({"effects-disputed": "disputed"} if weights.disputed else {})
    curves: list[Block] = [
        weights.main_effect(),
        Charts([Chart(name, partial(weights.plot, kind=k)) for name, k in kinds.items()], shapes),
        SavedTable("effects", ResultSheet("Main effects", effects.to_dict("records"))),
    ]
    return [
        Section("Weights", [weights.reliance(), Charts(charts, caption), table]),
        interactions_section(weights.interactions),
        Section("Main effects", curves),
    ]


def interactions_section(interactions: Interactions) -> Section:
    """The pairs of features that work together, in words, as a figure and as a table."""
    if not (found := interactions.found):
        meaning = "Two features interact if the effect of one depends on the other."
        said = f"{meaning} {interactions.finding()} {interactions.background()}"
        return Section("Interactions", [said])
    about = (
        "Here the effect of one feature depends on another, which trees can learn and a linear "
        "model cannot. Each pair was chosen on training requests, and holds on held-out ones."
    )
    caption = (
        "A feature's effect with all but its near-copies held as they are, on each side of the "
        "second feature. Without an interaction, the two sides would coincide."
    )
    curves = [
        {"feature": each.feature, "value": value, "where": side, "effect": effect}
        for each in found
        for (value, side), effect in each.curves.stack().items()
    ]
    blocks: list[Block] = [
        about,
        Bullets([each.sentence for each in found]),
        Charts([Chart("interactions", partial(interactions_figure, found))], caption),
        Table("interactions", interactions.sheet()),
        SavedTable("interaction-effects", ResultSheet("Interaction effects", curves)),
    ]
    return Section("Interactions", blocks)


def explanation_section(sheet: Explanation) -> Section:
    """One suggestion's score by feature."""
    names = ["explanation", *(f"explanation-{system}" for system in sheet.systems[1:3])]
    charts = [
        Chart(name, partial(sheet.plot, column=system))
        for name, system in zip(names, sheet.systems, strict=False)
    ]
    caption = f"Each system's score has its own scale.{_cut(len(sheet.rows) - 1)}"
    table = Table("explanation", replace(sheet, notes=sheet.notes[:2]))
    return Section("The score by feature", [Charts(charts, caption), table])


def glossary(study: Study) -> ResultSheet:
    """Each feature's group and meaning."""
    meanings = study.extractor.meanings
    rows = [
        {"feature": name, "meaning": meanings[name], "group": group}
        for group, names in study.groups.items()
        for name in names
    ]
    return ResultSheet("What each feature means", rows)


def coverage(study: Study, table: FeatureTable) -> ResultSheet:
    """A row for each feature, over these candidates."""
    sizes = table.sizes()
    starts = np.cumsum(sizes) - sizes
    rows = []
    for group, names in study.groups.items():
        for name in names:
            values = table.column(name)
            known = values[~np.isnan(values)]
            row = {"feature": name, "group": group, "known": len(known) / len(values)}
            highest, lowest = np.fmax.reduceat(values, starts), np.fmin.reduceat(values, starts)
            row["varies"] = float(np.mean(highest > lowest))
            if len(known):
                spread = map(float, (known.min(), np.median(known), known.max()))
                row |= zip(("least", "median", "most"), spread, strict=True)
            rows.append(row)
    if len(study.groups) == len(rows):  # no group has two features, as in LETOR files
        rows = [{k: v for k, v in row.items() if k != "group"} for row in rows]
    notes = [
        "Known: the share of candidates that have a value. Varies: the share of requests in which "
        "the known values differ, and so can change the order."
    ]
    formats = {"known": ".1%", "varies": ".1%"} | dict.fromkeys(("least", "median", "most"), ".4g")
    return ResultSheet("Feature coverage", rows, notes, formats)


def features_section(study: Study, table: FeatureTable) -> Section:
    """Their meanings and coverage, and the groups that the data did not allow."""
    skipped, sheet = len(study.extractor.skipped), coverage(study, table)
    absent = [f"The data lacks the inputs of {counted(skipped, 'other group')}; see the notes."]
    counts = f"The learners know each candidate by {counted(len(sheet.rows), 'feature')}."
    gaps = {
        "unknown for some candidates": sum(row["known"] < 1 for row in sheet.rows),
        "the same for all candidates of a request": sum(row["varies"] == 0 for row in sheet.rows),
    }
    if parts := [f"{n} {'is' if n == 1 else 'are'} {how}" for how, n in gaps.items() if n]:
        counts += f" Of those, {joined(parts)}."
    meanings = Table("features", glossary(study), folded=len(sheet.rows) > _OPEN_ROWS)
    return Section(
        "Features",
        [counts, meanings, Table("coverage", sheet, folded=True), *absent * bool(skipped)],
    )


def _cut(count: int) -> str:
    return f" The {MAX_ROWS} largest of {count} are drawn." if count > MAX_ROWS else ""


def _without_blanks(sheet: ResultSheet) -> ResultSheet:
    used = [name for name in sheet.columns if any(row[name] != "" for row in sheet.rows)]
    return replace(sheet, rows=[{name: row[name] for name in used} for row in sheet.rows])
