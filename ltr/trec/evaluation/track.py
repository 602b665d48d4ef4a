"""The 2013 and 2014 measures: P@5, MRR and time-biased gain, over a submission's top five."""

from collections.abc import Mapping

import numpy as np

from ltr.core.arrays import Floats
from ltr.core.errors import InputError
from ltr.core.files import StrPath, is_path
from ltr.trec.columns import texts
from ltr.trec.evaluation.evaluator import Evaluator
from ltr.trec.evaluation.measures import MeasureNames, canonical, split_names
from ltr.trec.evaluation.results import Evaluation
from ltr.trec.problems import Problems, quoted, some
from ltr.trec.runs import RUN_TABLE, TableLike, sniff
from ltr.trec.scored import ScoredDocs
from ltr.trec.submission_csv import CsvSubmission, read_csv_submission
from ltr.trec.track_qrels import UNJUDGED, TrackJudgments, read_track_judgments

TRACK_MEASURES = ("P@5", "MRR", "TBG")
DEPTH = 5
HALF_LIFE_SECONDS = 224
DESCRIPTION_SECONDS = 7.45
WEBSITE_SECONDS = 8.49
ATTENUATION = 0.5

_KNOWN = {"P@5": "P@5", "RR": "RR", "RR@5": "RR", "TBG": "TBG", "tbg": "TBG"}


def time_biased_gain(geography: Floats, description: Floats, website: Floats) -> Floats:
    """TBG = Σ gₖ · 0.5^nₖ · 2^(−tₖ/224), along the last axis of grades by rank.

    gₖ is 1 for a nearby suggestion that is opened and liked, nₖ counts the earlier ones that were
    disliked, far away or unjudged, and tₖ is the time spent reading them.
    """
    opened = description >= 2
    gain = (geography >= 1) & opened & (website >= 3)
    disliked = ~opened | (website < 2) | (geography < 1)
    seconds = DESCRIPTION_SECONDS + WEBSITE_SECONDS * opened
    patience = ATTENUATION ** (disliked.cumsum(-1) - disliked)
    decay = 2 ** (-(seconds.cumsum(-1) - seconds) / HALF_LIFE_SECONDS)
    return np.asarray((gain * patience * decay).sum(-1))


def evaluate_track(
    folder: StrPath,
    runs: Mapping[str, TableLike],
    measures: MeasureNames | None = None,
    skip_missing: bool = False,
) -> Evaluation:
    """Score CSV submissions. A topic that a run lacks counts as 0; the track's script skips it."""
    names = split_names(measures or TRACK_MEASURES)
    if others := [name for name in names if canonical(name) not in _KNOWN]:
        raise InputError(f"these judgments give {', '.join(TRACK_MEASURES)}, but not {others[0]}")
    judgments = read_track_judgments(folder)
    topics = list(judgments.topics)
    scores, judged, notes = {}, {}, []
    for system, path in runs.items():
        if not is_path(path) or sniff(path, RUN_TABLE)[0] != "csv submission":
            cause = "the 2013 and 2014 judgments score only submissions in that CSV format"
            raise InputError(cause, path if is_path(path) else system)
        submission = read_csv_submission(path)
        grades = _top_grades(submission, judgments, path)
        given = (~np.isnan(grades[0])).sum(1)
        answered = np.where(given > 0, 1, np.nan if skip_missing else 0)
        values = _measure(np.nan_to_num(grades, nan=UNJUDGED))
        scores[system] = {name: values[_KNOWN[canonical(name)]] * answered for name in names}
        judged[system] = (grades >= 0).all(0).sum(1) / given.clip(1) * answered
        if missing := [topics[row] for row in np.flatnonzero(given == 0)]:
            fate = "are left out" if skip_missing else "count as 0"
            notes.append(f"{system}: topics that the run lacks {fate}: {some(missing)}.")
        if not any(key[0] == submission.run_id for key in judgments.interest):
            run_id = quoted(submission.run_id)
            notes.append(f"{system}: no run {run_id} was judged, so its zeros mean nothing.")
    people = {topic: profile for topic, (profile, _) in judgments.topics.items()}
    contexts = {topic: context for topic, (_, context) in judgments.topics.items()}
    return Evaluation(topics, scores, judged, DEPTH, people, notes=tuple(notes), contexts=contexts)


def _top_grades(submission: CsvSubmission, judgments: TrackJudgments, path: StrPath) -> Floats:
    """Geography, description and website, by topic and rank; NaN where there is no suggestion."""
    run, problems = submission.suggestions, Problems(path)
    run.check_unique(problems)
    places = {topic: place for place, topic in enumerate(judgments.topics)}
    answered = run.query_ids.to_pylist()
    judged = np.array([query in places for query in answered])
    if not judged.any():
        both = f"it has {some(answered)}, and they {some(list(places))}"
        problems.add(None, f"shares no topic with the judgments: {both}; is it the same year?")
    grades = np.full((3, len(places), DEPTH), np.nan)
    for row in np.flatnonzero(judged[run.queries] & (-run.values <= DEPTH)).tolist():
        query, rank = answered[run.queries[row]], int(-run.values[row])
        cell = grades[:, places[query], rank - 1]
        if not np.isnan(cell[0]):
            problems.add(run.line_of(row), f"{run.describe(row)} repeats rank {rank}; renumber it")
        cell[:] = judgments.grades(submission.run_id, query, str(run.docs[row]))
    return grades


def _measure(grades: Floats) -> dict[str, Floats]:
    geography, description, website = grades
    relevant = (geography >= 1) & (description >= 3) & (website >= 3)
    # Each run has judgments of its own, so ir-measures is given the ranks as the documents.
    topics, ranks = np.indices(relevant.shape).reshape(2, -1)
    ids = texts(list(map(str, range(len(relevant))))), topics, texts(list(map(str, ranks)))
    evaluator = Evaluator(ScoredDocs(*ids, relevant.ravel() * 1.0), ["P@5", "RR"])
    return evaluator.score(ScoredDocs(*ids, ranks * -1.0)) | {"TBG": time_biased_gain(*grades)}
