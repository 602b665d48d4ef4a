"""From a dataset and a system to a track submission."""

from dataclasses import replace

from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath
from ltr.core.settings import Setting
from ltr.experiments.applying import requests_to_rank
from ltr.experiments.settings import SystemLike
from ltr.experiments.steps import train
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
    system: SystemLike | Model = "profile-only",
    year: str | int | None = None,
    homepages: bool = False,
    **settings: Setting,
) -> None:
    """Write a submission that has passed the track's checks, or write nothing.

    Parameters
    ----------
    source, **settings
        As for `ltr.open_study`.
    path
        The submission's file.
    group_id, run_id
        Your group's id at the track, and this run's.
    system
        A Model, or a system as for `ltr.train`, which is trained on the dataset's judgments.
    year
        The format, 2013 to 2016; by default that of the dataset's files.
    homepages
        Read the venues' home pages for the descriptions that the data lacks.

    Examples
    --------
    >>> ltr.submit("trec-cs-2015", "run1.json", group_id="OURS", run_id="run1")  # doctest: +SKIP
    """
    check_names(group_id, run_id)
    study = open_study(source, **settings)
    study.protect(path, system if isinstance(system, Model) else None)
    if not (year := str(year or study.loaded.track or "")):
        raise InputError(f"{study.name} is not in a track's files; choose a format with --year")
    with_texts = choose(FORMATS, year, "year") == "csv"
    model, audience = requests_to_rank(
        study, system if isinstance(system, Model) else train(study, system)
    )
    world, data = audience.world, audience.dataset
    if model.variety is None:
        # Given candidates are judged one by one, and 2015's often hold one venue twice.
        model = replace(model, variety=data.candidates is None)
    if with_texts:
        # Deeper than 50, as venues that share an address count once.
        chunks = model.rank(audience, 4 * MAX_RANK, linked(world))
        chunks = presented(chunks, world, audience, homepages)
    else:
        chunks = model.rank(audience, MAX_RANK if data.candidates is None else len(data.venues))
    write_submission(path, chunks, year, group_id, run_id, expected_of(data))
