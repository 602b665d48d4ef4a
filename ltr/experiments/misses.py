"""Where a system fails: the requests that it gets wrong, and those that it could not get right."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ltr.data.ids import is_in
from ltr.experiments.views import DISCOVERY
from ltr.experiments.wording.glossary import family_and_cutoff
from ltr.experiments.wording.phrases import counted, joined, percent

if TYPE_CHECKING:
    from ltr.experiments.experiment import Experiment

_USUAL_DEPTH = 10
_FEW = 10
"""Fewer right guesses are told as a count, which a share would make seem precise."""


def misses(experiment: "Experiment") -> str:
    """Where the best system fails, in a sentence or two; nothing for a log's biased clicks."""
    if experiment.position_bias:
        return ""
    system = experiment.best
    if experiment.study.dataset.protocol.predicts_next_venue:
        return wrong_guesses(system, _outcomes(experiment, system, 1))
    depth = family_and_cutoff(experiment.leaderboard.measure)[1] or _USUAL_DEPTH
    return empty_tops(system, _outcomes(experiment, system, depth), depth)


def _outcomes(experiment: "Experiment", system: str, depth: int) -> pd.DataFrame:
    """A row for each tested request, with four columns of yes or no.

    `hit`: a relevant venue is in the top `depth`. `answerable`: some venue is relevant.
    `proposed`: the system had one to rank. `first_visit`: it is new to the person.
    """
    tested, ids = experiment.tested, pd.Series(experiment.evaluation.query_ids)
    level = experiment.study.settings.relevance_level or np.finfo(float).tiny
    pair, run = ["query_id", "doc_id"], experiment.top(system)
    relevant = tested.qrels.loc[tested.qrels["relevance"] >= level, pair].astype(str)
    hits = run.loc[run["rank"] <= depth, pair].astype(str).merge(relevant)
    proposed = relevant["query_id"]
    if not experiment.outcomes[system].own_lists:
        proposed = tested.table.query_ids[np.unique(tested.table.query[tested.relevance >= level])]
    new = (view.qrels for view in experiment.kinds_of_request if view.name == DISCOVERY)
    kinds = {"hit": hits["query_id"], "answerable": relevant["query_id"], "proposed": proposed}
    kinds |= {"first_visit": next(new, relevant[:0])["query_id"]}
    return pd.DataFrame({kind: is_in(ids, some) for kind, some in kinds.items()})


def wrong_guesses(system: str, requests: pd.DataFrame) -> str:
    """How often the first guess is right when the person returns, and at a first visit."""
    kinds = {
        "return": requests[~requests["first_visit"]],
        "first visit": requests[requests["first_visit"]],
    }
    parts: list[str] = []
    for kind, rows in kinds.items():
        if len(rows):
            right, unproposed = int(rows["hit"].sum()), int((~rows["proposed"]).sum())
            share = percent(right / len(rows)) if right >= _FEW else str(right or "none")
            part = f"for {share} of {counted(len(rows), kind)}"
            part += " to a venue" * (not parts)
            if unproposed:
                never = "was never a candidate" if unproposed == 1 else "were never candidates"
                part += f" ({unproposed:,} of which {never})"
            parts.append(part)
    return f"The first guess of `{system}` is right {', and '.join(parts)}."


def empty_tops(system: str, requests: pd.DataFrame, depth: int) -> str:
    """How many requests have nothing relevant at the top, and whose fault that is."""
    top, missed = "first" if depth == 1 else f"in its top {depth}", requests[~requests["hit"]]
    if missed.empty:
        return f"`{system}` has something relevant {top} for every request."
    sentence = (
        f"`{system}` has nothing relevant {top} for {len(missed):,} of "
        f"{counted(len(requests), 'request')}."
    )
    beyond_reach = {
        "nothing relevant to find": int((~missed["answerable"]).sum()),
        "no relevant candidate": int((missed["answerable"] & ~missed["proposed"]).sum()),
    }
    causes = [f"{n:,} {'has' if n == 1 else 'have'} {why}" for why, n in beyond_reach.items() if n]
    return f"{sentence} Of those, {joined(causes)}." if causes else sentence
