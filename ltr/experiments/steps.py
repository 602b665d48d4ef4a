"""The steps of an experiment, each as a function: candidates, features, training and ranking."""

import logging
from pathlib import Path

import pandas as pd

from ltr.candidates.settings import CandidateSettings
from ltr.candidates.sourced_dataset import with_source_venues
from ltr.core.errors import InputError
from ltr.core.files import StrPath, check_new_folder, check_not_input, format_of, is_path
from ltr.core.outputs import replacing_one
from ltr.core.settings import Setting
from ltr.core.tables.files import TABLE_FORMATS, table_format, write_chunks
from ltr.data.dataset import Dataset
from ltr.data.declarations import combined
from ltr.data.folders import write_dataset
from ltr.data.layouts.letor import write_letor
from ltr.data.sources.base import FileSource
from ltr.data.sources.registry import SourceNames, open_sources
from ltr.experiments.applying import requests_to_rank
from ltr.experiments.large_log.finding import find_large_log
from ltr.experiments.large_log.training import train_on_workers
from ltr.experiments.outside import coverage
from ltr.experiments.settings import SystemLike, system_name
from ltr.experiments.study import DatasetLike, Study, mention, open_study
from ltr.experiments.winners import Tuning
from ltr.model.files import load_model
from ltr.model.model import Model
from ltr.trec.runs import write_run

log = logging.getLogger(__name__)

_MOST_CSV_PAIRS = 2_000_000


def generate_candidates(
    dataset: Dataset, settings: CandidateSettings | None = None, **changes: Setting
) -> pd.DataFrame:
    """Find the candidates of each of a dataset's requests.

    Parameters
    ----------
    dataset
        From `ltr.load_dataset` or `ltr.make_dataset`.
    settings, **changes
        The `[candidates]` settings, as an object or one by one.

    Returns
    -------
    DataFrame
        `query_id, doc_id`.

    Examples
    --------
    >>> ltr.generate_candidates(ltr.load_dataset("demo"), per_category=5)  # doctest: +SKIP
    """
    study = open_study(dataset, candidates=(settings or CandidateSettings()).but(**changes))
    return study.candidates(dataset).frame()


def write_candidates(
    source: DatasetLike,
    path: StrPath | None = None,
    *,
    judged: bool = False,
    venues: SourceNames | None = None,
    examples_city: str | None = None,
    save: StrPath | None = None,
    **settings: Setting,
) -> dict[str, object]:
    """Write each request's candidates to a file.

    Parameters
    ----------
    source, **settings
        As for `ltr.open_study`.
    path
        A table's file; by default in `candidates/`.
    judged
        Take an experiment's requests, and not the dataset's own.
    venues, examples_city
        Venue sources to take the collection from, and the city in which to look up the examples.
    save
        A new folder for the dataset with those venues.

    Returns
    -------
    dict
        The lists' sizes, their recall if there are judgments, and the file.

    Examples
    --------
    >>> ltr.write_candidates("demo", "candidates.csv")["recall"]  # doctest: +SKIP
    """
    study = open_study(source, **settings)
    sources = open_sources(venues) if venues else []
    # Refuse now what would be refused after a service's calls have been paid for.
    if path:
        table_format(path)
        check_not_input(path, [kind.path for kind in sources if isinstance(kind, FileSource)])
        study.protect(path)
    if save:
        check_new_folder(Path(save))
    facts: dict[str, object] = {}
    if sources:
        rules = study.settings.candidates
        sourced = with_source_venues(study.loaded, sources, rules, examples_city=examples_city)
        data, facts = sourced.dataset, {"matched": sourced.matched, "unmatched": sourced.unmatched}
    else:
        data = study.requests(judged)
    mention(data.notes)
    lists = study.candidates(data)
    suffix = "csv" if lists.pairs <= _MOST_CSV_PAIRS else "parquet"
    if path:
        lists.save(path)
    else:
        path = Path("candidates", f"{study.name}.{suffix}")
        with replacing_one(path, study.inputs) as draft:
            lists.save(draft)
    if save:
        facts["folder"] = write_dataset(data, save)
    recalls = () if data.qrels is None else lists.recalls(data.qrels).rows
    facts |= {"generators": recalls} if len(recalls) > 2 else {}
    return (
        lists.summary()
        | {"recall": recalls[-1]["recall"] if recalls else None, "file": Path(path)}
        | facts
    )


def extract_features(
    source: DatasetLike, *, as_given: bool = False, **settings: Setting
) -> pd.DataFrame:
    """Compute the features of each request's candidates.

    Parameters
    ----------
    source, **settings
        As for `ltr.open_study`.
    as_given
        Take all of the dataset's own requests, and not those that an experiment would score.

    Returns
    -------
    DataFrame
        `query_id`, `doc_id` and a column for each feature. An unknown value is NaN.

    Examples
    --------
    >>> ltr.extract_features("demo", features={"groups": ["distance"]})  # doctest: +SKIP
    """
    study = open_study(source, **settings)
    return pd.concat(study.features(study.requests(not as_given)), ignore_index=True)


def write_features(
    source: DatasetLike, path: StrPath, *, as_given: bool = False, **settings: Setting
) -> None:
    """Stream what `ltr.extract_features` gives into a file, so that any size fits in memory.

    Parameters
    ----------
    source, as_given, **settings
        As for `ltr.extract_features`.
    path
        A table's file or, if it ends in `.letor`, a LETOR file with the judgments.

    Examples
    --------
    >>> ltr.write_features("demo", "features.parquet")  # doctest: +SKIP
    """
    study = open_study(source, **settings)
    study.protect(path)
    data = study.requests(not as_given)
    if format_of(path) in ("letor", "svm", "txt"):
        write_letor(path, study.features(data), data.qrels)
    else:
        write_chunks(path, study.features(data))


def train(source: DatasetLike, system: SystemLike | None = None, **settings: Setting) -> Model:
    """Fit a whole pipeline to a dataset's judgments: all of them, but for a protocol's test part.

    Parameters
    ----------
    source, **settings
        As for `ltr.open_study`.
    system
        A system's name, or a ranker of your own: anything with `fit` and `predict`. By default
        `ensemble`. A log that is too large for one machine stays on the workers of
        `ltr.workers(scheduler=...)`. There `lambdamart` is the default, and the only system.

    Returns
    -------
    Model
        Its generators, feature groups and ranker, with their settings. Do not score it on the
        judgments that it has learned from: `ltr.run_experiment` measures a system.

    Examples
    --------
    >>> ltr.train("demo", "lambdamart", seed=1).save("model.json")  # doctest: +SKIP
    """
    if isinstance(system, list | tuple | dict):
        raise InputError(f"expected one system's name, not a {type(system).__name__}")
    if large := find_large_log(source, **settings):
        return train_on_workers(large, None if system is None else system_name(system))
    system = "ensemble" if system is None else system
    study = open_study(source, systems=None if isinstance(system, str) else system, **settings)
    learns = study.trainer().system(system_name(system)).learn
    gaps = coverage(study, tested=False) if learns else []
    model = study.train(system_name(system))
    mention([*study.notes(), *gaps] if learns else [])
    if model.tuning:
        mention([Tuning({model.system: [model.tuning]}, study.measures[0]).sheet().to_text()])
    return model


def rank(model: Model | StrPath, source: DatasetLike, **settings: Setting) -> pd.DataFrame:
    """Apply a model to a dataset's own requests or, if it has none, to its protocol's test ones.

    Parameters
    ----------
    model
        From `ltr.train`, or its file. Its own generators and features are used.
    source, **settings
        As for `ltr.open_study`. `depth` cuts the lists, and `candidates` changes the model's.

    Returns
    -------
    DataFrame
        A run: `query_id, doc_id, rank, score`.

    Examples
    --------
    >>> ltr.rank(ltr.train("demo", "linear"), "demo", depth=50)  # doctest: +SKIP
    """
    saved, study = open_model_and_study(model, source, settings)
    ready, audience = requests_to_rank(study, saved)
    run = pd.concat(ready.rank(audience, study.settings.depth), ignore_index=True)
    return run.astype({"query_id": str, "doc_id": str})


def write_ranking(
    model: Model | StrPath, source: DatasetLike, path: StrPath, **settings: Setting
) -> None:
    """Stream what `ltr.rank` gives into a TREC run file, so that any size fits in memory.

    Parameters
    ----------
    model, source, **settings
        As for `ltr.rank`.
    path
        The run file.

    Examples
    --------
    >>> ltr.write_ranking("model.json", "demo", "mine.run")  # doctest: +SKIP
    """
    saved, study = open_model_and_study(model, source, settings)
    study.protect(path, saved)
    ready, audience = requests_to_rank(study, saved)
    write_run(path, ready.rank(audience, study.settings.depth), saved.system)


def open_model_and_study(
    model: Model | StrPath, source: DatasetLike, settings: dict[str, Setting]
) -> tuple[Model, Study]:
    """To a log's model, a lone table is lists to rank, laid out as that log was."""
    saved = load_model(model)
    if saved.own.headers and is_path(source) and format_of(str(source)) in (*TABLE_FORMATS, "xlsx"):
        settings = settings | {"declare": combined("impressions.file=", settings.get("declare"))}
    return saved, open_study(source, **settings)
