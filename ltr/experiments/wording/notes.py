"""What a reader of an experiment must know, and which of that they may have to act on."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from ltr.candidates.generation import given_lists
from ltr.data.layouts.trec_batch import LATER_CRAWL
from ltr.experiments.all_venues import list_length
from ltr.experiments.outside import coverage
from ltr.experiments.study import Study
from ltr.experiments.wording.tables import of_requests
from ltr.rankers.systems import PITT_WEIGHTS

if TYPE_CHECKING:
    from ltr.experiments.experiment import Experiment

ABSENT = "their features are absent"
"""Why the systems that are for other kinds of data are skipped."""
OFFICIAL = (
    "The official runs were made before any judgments existed. The systems that learn here had "
    "those of the other folds."
)

_ROUTINE = (
    *("The data is generated", "Files that are not read", LATER_CRAWL),  # said elsewhere
    *("The split is", "Under new-venues", "Times are read in", "The venues lie in several"),
    *("Own columns that are features", "Feature groups skipped"),
    *("DMOZ interests use", "Embeddings are by"),
)
"""How the notes begin that call for nothing. Any other, such as a plugin's, is a warning."""
_WITHHELD = ("left out", "hidden from", "validation figures", "not used")
"""A protocol's note describes the task, unless it says that some of the data was withheld."""
_MOST_URGENT = ("Features that equal the judgments", "Columns ")


def experiment_notes(experiment: "Experiment") -> list[str]:
    """All the notes, for the report and `--verbose`."""
    notes = [*what_ranked_what(experiment), *_of_the_data(experiment)]
    notes += map(of_requests, experiment.evaluation.notes)
    if bias := experiment.position_bias:
        notes += bias.notes()
    elif experiment.recall is not None:
        pairs = len(experiment.tested.table)
        notes.insert(0, f"{pairs:,} candidates, with a recall of {experiment.recall:.1%}.")
    notes += experiment.official_runs.notes if experiment.official_runs else []
    if "pitt-published" in experiment.outcomes:
        notes.append(
            "pitt-published has the weights as the paper prints them. That of similarity is "
            f"{PITT_WEIGHTS['similarity']}, which puts venues like the person's favourites "
            "last, so it can score under random. pitt fits the same features anew."
        )
    skipped = [name for name, why in experiment.skipped.items() if why != ABSENT or not bias]
    return notes + _skipped(experiment, skipped) + _short_files(experiment)


def _of_the_data(experiment: "Experiment") -> list[str]:
    study = experiment.study
    return [
        *(study.notes() if experiment.has_candidates else study.dataset.notes),
        *coverage(study),
    ]


def _skipped(experiment: "Experiment", systems: Iterable[str]) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for system in systems:
        reasons.setdefault(experiment.skipped[system], []).append(system)
    listed = "; ".join(f"{', '.join(names)} ({why})" for why, names in reasons.items())
    return [f"Systems skipped: {listed}."] if listed else []


def _short_files(experiment: "Experiment") -> list[str]:
    if not (depth := experiment.saved_depth):
        return []
    return [
        f"In full, the files would take over 1 GB. So a run file lists a request's first {depth:,} "
        "venues, and no candidates or features are written; --all-files writes everything. The "
        "measures are of the whole runs, and measures.parquet has them for each request. From the "
        "run files, a measure without a cut-off may come out lower."
    ]


def what_ranked_what(experiment: "Experiment") -> list[str]:
    """Which systems ranked all venues, and which only the candidates or another's top."""
    study, notes = experiment.study, []
    plain = {name: each for name, each in experiment.outcomes.items() if not each.rerankings}
    if whole := [name for name, each in plain.items() if each.own_lists]:
        venues, length = len(study.world.venues), list_length(study)
        listed = f", and listing the best {length:,}" if length < venues else ""
        notes.append(
            f"Ranking all {venues:,} venues, less those that a request may not be offered"
            f"{listed}: {', '.join(whole)}."
        )
        if given_lists(study.dataset, study.model.candidates):
            notes[-1] += " But a request that brings its candidates has only those ranked."
        if others := [name for name in plain if name not in whole]:
            size = len(experiment.tested.table) / experiment.tested.active.sum()
            notes.append(
                f"Ranking only the candidates, about {size:,.0f} for a request, with any other "
                f"relevant venue as a miss: {', '.join(others)}."
            )
    for name, outcome in experiment.outcomes.items():
        if outcome.rerankings:
            tops = sorted({str(each.settings["top"]) for each in outcome.rerankings})
            base = outcome.rerankings[0].base
            notes.append(f"{name} reorders the first {' or '.join(tops)} of {base}.")
    return notes


def data_warnings(study: Study, notes: Iterable[str]) -> list[str]:
    """Those of a study's notes that its user may have to act on, the most urgent first."""
    of_protocol = set(study.dataset.notes) - set(study.loaded.notes)
    found = [
        note
        for note in notes
        if not note.startswith(_ROUTINE) and note != study.refusal.replace("`", "")
        if note not in of_protocol or any(words in note.lower() for words in _WITHHELD)
    ]
    return sorted(found, key=lambda note: [not note.startswith(each) for each in _MOST_URGENT])


def experiment_warnings(experiment: "Experiment", shown: Collection[str]) -> list[str]:
    """The warnings on the data, on the `shown` systems, and on any learner that was skipped."""
    study, known = experiment.study, experiment.study.trainer().systems()
    others = tuple(f"{name}: " for name in experiment.evaluation.systems if name not in shown)
    missed = [
        name
        for name in experiment.skipped
        if (known[name].learn and experiment.skipped[name] != ABSENT)
        or name in study.settings.rankers.plugins
    ]
    return [
        *data_warnings(study, _of_the_data(experiment)),
        *_skipped(experiment, missed),
        *_short_files(experiment),
        *(experiment.position_bias.warnings() if experiment.position_bias else ()),
        *(of_requests(note) for note in experiment.evaluation.notes if not note.startswith(others)),
    ]


def later_crawl(study: Study) -> str:
    """A sentence, if the features use what the track's participants could not have seen."""
    is_used = LATER_CRAWL in study.loaded.notes and study.settings.features.venue_numbers
    return LATER_CRAWL if is_used else ""


def later_crawl_caveat(study: Study) -> str:
    """That sentence with its remedy, to follow a finding."""
    caveat = later_crawl(study)
    return caveat and f" {caveat} `--no-venue-numbers` shows how much rests on them."


def paper_caveats(study: Study) -> list[str]:
    """What a paper's table must say beside the official runs of a track."""
    has_official = study.loaded.track and study.dataset.official_runs
    return list(filter(None, [OFFICIAL if has_official else "", later_crawl(study)]))
