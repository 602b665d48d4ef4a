"""From a dataset and a system to a track submission."""

from typing import Any

from ltr.components.world import Audience
from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath
from ltr.core.settings import Setting
from ltr.experiments.stages import Ranking, train
from ltr.experiments.study import DatasetLike, open_study
from ltr.model.model import Model
from ltr.suggest.submission import linked, presented
from ltr.suggest.validation import expected_of
from ltr.trec.submission_csv import MAX_RANK
from ltr.trec.submissions import FORMATS, check_names, write_submission


def submit(
    source: DatasetLike,
    path: StrPath,
    *,
    group_id: str,
    run_id: str,
    system: Any = "profile-only",
    year: str | int | None = None,
    homepages: bool = False,
    **settings: Setting,
) -> None:
    """Write a submission that has passed the track's checks, or write nothing.

    A `system` that learns is trained on the dataset's own, or derived, judgments. The format is
    that of the dataset's `year`. `homepages` reads venues' pages for descriptions.
    """
    check_names(group_id, run_id)
    study = open_study(source, **settings)
    if study.settings.variety is None:
        # Given candidates are judged one by one, and 2015's often hold one venue twice.
        study = open_study(study, variety=study.given.candidates is None)
    study.protect(path, system if isinstance(system, Model) else None)
    if not (year := str(year or study.given.track or "")):
        raise InputError(f"{study.name} is not in a track's files; choose a format with --year")
    with_texts = choose(FORMATS, year, "year") == "csv"
    ranking = Ranking(study, system if isinstance(system, Model) else train(study, system))
    world, everything = ranking.pipeline.world, len(study.asked.venues)
    if with_texts:
        # Deeper than 50, as venues that share an address count once.
        chunks = ranking.chunks(4 * MAX_RANK, linked(world))
        chunks = presented(chunks, world, Audience(world, study.asked), homepages)
    else:
        chunks = ranking.chunks(MAX_RANK if study.asked.candidates is None else everything)
    write_submission(path, chunks, year, group_id, run_id, expected_of(study.asked))
