"""The sections on single requests: the best and the worst, and any that a reader looks up."""

from typing import Any

import numpy as np

from ltr.core.ordering import hash_ids
from ltr.core.tables.results import ResultSheet
from ltr.experiments.backgrounds import Examples
from ltr.experiments.diagnosis import REASONS, Case, Diagnosis, Placed
from ltr.experiments.outside import LOGGED
from ltr.experiments.report.document import Block, Cards, Lookup, Section
from ltr.experiments.verdicts import verdicts_for
from ltr.experiments.wording.phrases import counted

REQUESTS, VENUES = 3, 5


def sections(diagnosis: Diagnosis, command: str | None) -> list[Section]:
    """The best and worst requests of those with something relevant, and the look-up."""
    system, measure = diagnosis.system, diagnosis.experiment.leaderboard.measure
    cases = [case for case in _worst_first(diagnosis) if case.relevant]
    about = (
        f"What `{system}` put first for the requests with its highest and lowest {measure}; among "
        "equals, a seeded sample. A request's link says why it went so."
    )
    if others := len(diagnosis.cases) - len(cases):
        which = verdicts_for(diagnosis, diagnosis.name).unanswerable
        about += f" Left out: {counted(others, 'request')} {which}."
    count = min(REQUESTS, len(cases) // 2)
    parts = {"Best": cases[::-1][:count], "Worst": cases[:count]}
    cards = [_cards(diagnosis, name, part) for name, part in parts.items()]
    best_and_worst = [Section("Best and worst", [about, *cards])] * bool(count)
    return [*best_and_worst, Section("Look up a request", lookup(diagnosis, command))]


def lookup(diagnosis: Diagnosis, command: str | None) -> list[Block]:
    """The search for any one request. `command`, with a request's id, explains a whole score."""
    system, experiment = diagnosis.system, diagnosis.experiment
    about = (
        f"Under each venue are the {REASONS} features that most raise (+) or lower (−) its score "
        f"from `{system}`, against the mean of the request's candidates."
    )
    if not diagnosis.has_reasons:
        about = f"The scores of `{system}` do not break down by feature, so no reasons are given."
    elif not diagnosis.is_exact:
        about += (
            " With so many candidates these are estimates, from the trees' paths and a sample of "
            "each request; `--explain` gives exact SHAP values."
        )
    tested = experiment.tested.active.sum()
    if is_sample := not diagnosis.only and bool(tested > len(diagnosis.cases)):
        about += (
            f" These are a seeded sample of {len(diagnosis.cases):,} of the {tested:,} requests."
        )
    packer, meanings = _Packer(diagnosis), experiment.study.extractor.meanings
    cases = list(map(packer.case, _worst_first(diagnosis)))
    data = {
        "system": system,
        "baseline": None if experiment.baseline == system else experiment.baseline,
        "measure": experiment.leaderboard.measure,
        "isSample": is_sample,
        "headings": packer.verdicts.headings,
        "unanswerable": packer.verdicts.unanswerable,
        "command": command if diagnosis.has_reasons else "",
        "features": [[name, meanings[name]] for name in diagnosis.features],
        "venues": [[diagnosis.name(venue), diagnosis.kinds(venue)] for venue in packer.venues],
        "cases": cases,
    }
    return [about, Lookup(data)]


class _Packer:
    """Writes cases as lookup.js reads them. A venue is a number, and in a sentence `{12}`."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        self.venues: dict[int, int] = {}
        """The number of each venue's row, in the order of their first mention."""
        self.verdicts = verdicts_for(diagnosis, lambda venue: f"{{{self._number(venue)}}}")
        experiment = diagnosis.experiment
        is_shown = experiment.study.curve is not None and experiment.baseline == LOGGED
        self._has_rival = experiment.baseline != diagnosis.system and not is_shown
        categories = experiment.lists(diagnosis.system).table.categories
        self._labels = [categories.get(name, ()) for name in diagnosis.features]

    def case(self, case: Case) -> dict[str, Any]:
        found = sum(placed.grade >= self.verdicts.diagnosis.level for placed in case.top)
        lists = [(each.kind, each.total, self._examples(each)) for each in case.examples]
        return {
            "id": case.query_id,
            "context": case.context,
            "values": [_short(case.value), _short(case.baseline_value)],
            "relevant": case.relevant,
            "headline": self.verdicts.headline(case),
            "story": " ".join(self.verdicts.story(case)),
            "top": [self._placed(case, placed) for placed in case.top],
            "missed": [self._placed(case, placed) for placed in case.ranking if placed.missed],
            "allMissed": case.relevant - found,
            "gaps": [[feature, _short(gap)] for feature, gap in case.gaps],
            "examples": lists,
            "titles": list(case.titles.items()),
        }

    def _number(self, venue: int) -> int:
        return self.venues.setdefault(venue, len(self.venues))

    def _placed(self, case: Case, placed: Placed) -> list[Any]:
        notes, theirs = [self.verdicts.note(placed)], placed.baseline_rank
        if self._has_rival:
            notes.append(f"baseline's rank {theirs}" if theirs else "not in the baseline")
        reasons = [[at, self._value(at, x), _short(part)] for at, x, part in placed.reasons]
        mark, notes = self.verdicts.mark(case, placed), list(filter(None, notes))
        return [self._number(placed.venue), placed.rank, mark, notes, reasons]

    def _value(self, feature: int, value: float) -> str | float | None:
        """A category's name, and not its code."""
        labels = self._labels[feature]
        return labels[int(value)] if 0 <= value < len(labels) else _short(value)

    def _examples(self, examples: Examples) -> list[tuple[int, str]]:
        notes = examples.times or [
            f"rated {n:.3g}" if examples.are_rated else counted(round(n), "visit")
            for _, n in examples.venues
        ]
        return [
            (self._number(v), note) for (v, _), note in zip(examples.venues, notes, strict=True)
        ]


def _short(number: float) -> float | None:
    return None if number != number else float(f"{number:.3g}")


def _worst_first(diagnosis: Diagnosis) -> list[Case]:
    """The requests from the lowest value up, after those with nothing relevant."""
    cases, seed = diagnosis.cases, diagnosis.experiment.study.settings.seed
    order = np.argsort(hash_ids([case.query_id for case in cases], seed))[::-1]
    return sorted((cases[at] for at in order), key=lambda case: (case.relevant > 0, case.value))


def _cards(diagnosis: Diagnosis, name: str, cases: list[Case]) -> Cards:
    shown = [(case, placed) for case in cases for placed in _on_card(case, diagnosis.level)]
    sheet = ResultSheet(f"{name} requests", [_row(diagnosis, *each) for each in shown])
    verdicts = verdicts_for(diagnosis, diagnosis.name)
    marks = [verdicts.mark(*each) for each in shown]
    return Cards(name.lower(), sheet, diagnosis.experiment.leaderboard.measure, marks)


def _on_card(case: Case, level: float) -> list[Placed]:
    """A request's top venues, and then the best one that should have been among them."""
    top = case.top[:VENUES]
    lowest = min([*(np.nan_to_num(p.grade) for p in top), *[0] * (VENUES - len(top))])
    rest = [p for p in case.ranking[len(top) :] if p.grade > lowest and p.grade >= level]
    return [*top, *sorted(rest, key=lambda p: -p.grade)[:1]]


def _row(diagnosis: Diagnosis, case: Case, placed: Placed) -> dict[str, Any]:
    grade, name = placed.grade, diagnosis.name(placed.venue)
    if name.removeprefix("venue ").isdigit() and (kinds := diagnosis.kinds(placed.venue)):
        name += f" ({kinds})"  # a mere number tells nothing
    return {
        "query_id": case.query_id,
        "context": case.context,
        diagnosis.experiment.leaderboard.measure: case.value,
        "rank": placed.rank or None,
        "venue": name,
        "grade": None if np.isnan(grade) else grade if grade % 1 else int(grade),
        "relevant": "yes" if grade >= diagnosis.level else "",
        "missed": "" if 0 < placed.rank <= VENUES else "yes",
    }
