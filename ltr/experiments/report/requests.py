"""The sections on single requests: the best and the worst, and any that a reader looks up."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ltr.core.ordering import hash_ids
from ltr.core.tables.results import ResultSheet
from ltr.experiments.diagnosis import REASONS, Case, Diagnosis
from ltr.experiments.report.document import Block, Cards, Lookup, Section

REQUESTS, VENUES = 3, 5


def sections(diagnosis: Diagnosis, command: str | None) -> list[Section]:
    """The best and worst requests of those with something relevant, and the look-up."""
    system, measure = diagnosis.system, diagnosis.experiment.leaderboard.measure
    cases = [case for case in _worst_first(diagnosis) if case.relevant]
    about = (
        f"What `{system}` put first, with each venue's grade (? if unjudged). Of requests with "
        f"the same {measure}, a seeded sample is shown; those with nothing relevant are left out."
    )
    count = min(REQUESTS, len(cases) // 2)
    cards = [
        Cards(name.lower(), ResultSheet(f"{name} requests", [*_rows(diagnosis, part)]), measure)
        for name, part in (("Best", cases[::-1][:count]), ("Worst", cases[:count]))
    ]
    best_and_worst = [Section("Best and worst", [about, *cards])] * bool(count)
    return [*best_and_worst, Section("Look up a request", lookup(diagnosis, command))]


def lookup(diagnosis: Diagnosis, command: str | None) -> list[Block]:
    """The search for any one request. `command`, with a request's id, explains a whole score."""
    system, experiment = diagnosis.system, diagnosis.experiment
    about = (
        f"Beside each venue are the {REASONS} features that most raise (+) or lower (−) its score "
        f"from `{system}`, against the mean of the request's candidates."
    )
    if not diagnosis.has_reasons:
        about = f"The scores of `{system}` do not break down by feature, so no reasons are given."
    elif not diagnosis.is_exact:
        about += (
            " With so many candidates these are estimates, from the trees' paths and a sample of "
            "each request; `--explain` gives exact SHAP values."
        )
    if not diagnosis.only and (tested := experiment.tested.active.sum()) > len(diagnosis.cases):
        about += (
            f" These are a seeded sample of {len(diagnosis.cases):,} of the {tested:,} requests."
        )
    venues: dict[int, int] = {}

    def number(venue: int) -> int:
        return venues.setdefault(venue, len(venues))

    cases = [
        {
            "id": case.query_id,
            "context": case.context,
            "values": [_short(case.value), _short(case.baseline_value)],
            "relevant": case.relevant,
            "ranking": [
                [
                    *(number(p.venue), p.rank, p.baseline_rank, _short(p.grade), int(p.missed)),
                    [[feature, _short(value), _short(part)] for feature, value, part in p.reasons],
                ]
                for p in case.ranking
            ],
            "gaps": [[feature, _short(gap)] for feature, gap in case.gaps],
            "examples": [
                [each.kind, each.total, [[number(venue), _short(n)] for venue, n in each.venues]]
                for each in case.examples
            ],
            "titles": list(case.titles.items()),
        }
        for case in _worst_first(diagnosis)
    ]
    meanings = experiment.study.extractor.meanings
    data = {
        "system": system,
        "baseline": None if experiment.baseline == system else experiment.baseline,
        "measure": experiment.leaderboard.measure,
        "level": diagnosis.level,
        "command": command if diagnosis.has_reasons else "",
        "features": [[name, meanings[name]] for name in diagnosis.features],
        "venues": [[diagnosis.name(venue), diagnosis.kinds(venue)] for venue in venues],
        "cases": cases,
    }
    return [about, Lookup(data)]


def _short(number: float) -> float | None:
    return None if number != number else float(f"{number:.3g}")


def _worst_first(diagnosis: Diagnosis) -> list[Case]:
    """The requests from the lowest value up. Those with nothing relevant come last."""
    cases, seed = diagnosis.cases, diagnosis.experiment.study.settings.seed
    order = np.argsort(hash_ids([case.query_id for case in cases], seed))[::-1]
    return sorted((cases[at] for at in order), key=lambda case: (not case.relevant, case.value))


def _rows(diagnosis: Diagnosis, cases: list[Case]) -> Iterator[dict[str, Any]]:
    """Each request's top venues, and then the best one that should have been among them."""
    for case in cases:
        top = [placed for placed in case.ranking if 0 < placed.rank <= VENUES]
        lowest = min([*(np.nan_to_num(p.grade) for p in top), *[0] * (VENUES - len(top))])
        rest = [p for p in case.ranking if p not in top and p.grade > lowest]
        missed = sorted((p for p in rest if p.grade >= diagnosis.level), key=lambda p: -p.grade)
        for placed in [*top, *missed[:1]]:
            grade, name = placed.grade, diagnosis.name(placed.venue)
            if name.isdigit() and (kinds := diagnosis.kinds(placed.venue)):  # a mere id
                name += f" ({kinds})"
            yield {
                "query_id": case.query_id,
                "context": case.context,
                diagnosis.experiment.leaderboard.measure: case.value,
                "rank": placed.rank or None,
                "venue": name,
                "grade": None if np.isnan(grade) else grade if grade % 1 else int(grade),
                "relevant": "yes" if grade >= diagnosis.level else "",
                "missed": "" if 0 < placed.rank <= VENUES else "yes",
            }
