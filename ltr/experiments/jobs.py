"""What the commands do: check the output folder, run a study, and save it with its report.

Given a finished result in place of a source, each function only saves it.
"""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import pandas as pd
import pyarrow as pa

from ltr.core.drawing import FORMATS
from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath, check_not_input, is_path
from ltr.core.outputs import check_outputs
from ltr.core.settings import Setting
from ltr.core.tables.files import write_chunks, write_table
from ltr.data.asked import read_asked
from ltr.experiments.ablation import Ablation, AblationOptions, run_ablation
from ltr.experiments.diagnosis import Diagnosis
from ltr.experiments.experiment import Experiment, run_experiment
from ltr.experiments.explanation import Explanation, explain, tested_row
from ltr.experiments.fusion import Fusion, fuse
from ltr.experiments.learning_curve import LearningCurve, learning_curve
from ltr.experiments.report import contents
from ltr.experiments.report.destination import Destination, Writer
from ltr.experiments.report.document import Report
from ltr.experiments.report.manifest import Record, hashed, is_free_for, record_of
from ltr.experiments.study import DatasetLike, Study, open_study
from ltr.experiments.summary import Summary, longer_name, open_studies, summarise
from ltr.experiments.weights import LEARNERS, SHUFFLES, Weights, compare_weights
from ltr.features.table import FeatureTable
from ltr.trec.columns import columns_of
from ltr.trec.lines import trec_lines
from ltr.trec.qrels import write_qrels
from ltr.trec.runs import name_runs, write_run

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_STUDY_CANDIDATES, MAX_STUDY_GROUPS = 10_000, 12
"""Within these, the further studies take seconds, and a report has them unasked."""
_ROWS_AT_ONCE, _LONGEST_NAME = 1 << 19, 200


def save_experiment(
    source: DatasetLike | Experiment,
    out: StrPath = ".",
    *,
    systems: Any = None,
    studies: bool | None = None,
    figures: str = "svg",
    **changes: Setting,
) -> Experiment:
    """Write the candidates, features and qrels, and in `runs/<name>/` the runs and the report.

    `studies` adds an ablation, weights and a learning curve: always, never, or if they are quick.
    """
    baseline = changes.pop("baseline", None) if isinstance(source, Experiment) else None
    keywords = {**changes, "systems": systems}
    study, place = _prepare("experiment", "", source, out, figures, keywords)
    tables = _stage_files(study, place)
    names = study.settings.systems or study.trainer().systems()
    place.check([*tables.values(), *(place.home / f"{name}.run" for name in names)])
    _check_ids(study)
    experiment = source if isinstance(source, Experiment) else run_experiment(study)
    record = _record(study, figures, studies=studies)
    if baseline:
        choose(dict.fromkeys(experiment.contest.scored.systems), str(baseline), "baseline")
        experiment = replace(experiment, chosen_baseline=str(baseline))
        record.settings["baseline"] = baseline
    table = experiment.tested.table
    writers: dict[str, Writer] = {
        "candidates": lambda path: write_table(path, pd.DataFrame(table.ids())),
        "features": partial(_write_features, table),
        "qrels": lambda path: write_qrels(path, experiment.tested.qrels),
    }
    files = {path: writers[stage] for stage, path in tables.items()}
    files |= _run_files(place.home, experiment.runs)
    _note_systems(record, experiment)
    diagnosis, extras = Diagnosis(experiment, experiment.best), _extras(experiment, studies)
    report = contents.experiment_report(experiment, diagnosis, extras, record)
    _save(place, report, figures, record, files)
    return experiment


def save_experiments(
    sources: DatasetLike | Sequence[DatasetLike] | Summary,
    out: StrPath = ".",
    *,
    systems: Any = None,
    seeds: int | Sequence[int] = 1,
    figures: str = "svg",
    **changes: Setting,
) -> Summary:
    """Write the table and report of `run_experiments` in `runs/<name>+<name>/seeds/`."""
    root = _root(out, figures, {**changes, "systems": systems}, isinstance(sources, Summary))
    if isinstance(sources, Summary):
        studies = {name: repeats.study for name, repeats in sources.datasets.items()}
    else:
        studies = open_studies(sources, systems, changes)
    folder = "+".join(_folder(study, root) for study in studies.values())[:_LONGEST_NAME]
    inputs = [path for study in studies.values() for path in study.inputs]
    place = Destination("experiment", root, root / "runs" / folder / "seeds", inputs)
    place.check()
    summary = sources if isinstance(sources, Summary) else summarise(studies, seeds)
    listed = ",".join(map(str, summary.seeds)) + "," * (len(summary.seeds) == 1)
    records = [_record(study, figures, seeds=listed) for study in studies.values()]
    record = Record(
        folder,
        {name: each.settings for name, each in zip(studies, records, strict=True)},
        records[0].options,
        [entry for each in records for entry in each.inputs],
        origin=records[0].origin if len(records) == 1 else None,
    )
    _save(place, contents.summary_report(summary, records, record), figures, record)
    return summary


def save_ablation(
    source: DatasetLike | Ablation,
    out: StrPath = ".",
    *,
    learners: Any = None,
    figures: str = "svg",
    **keywords: Setting,
) -> Ablation:
    """Write the tables, figures and report of `ablate` in `runs/<name>/ablation/`."""
    options, changes = AblationOptions.split(learners=learners, **keywords)
    study, place = _prepare("ablate", "ablation", source, out, figures, changes)
    ablation = source if isinstance(source, Ablation) else run_ablation(study, options)
    flags = {"learners": "systems", "modes": "mode"}
    chosen = {flags.get(name, name): value for name, value in vars(ablation.options).items()}
    record = _record(study, figures, **chosen)
    _save(place, contents.ablation_report(ablation, record), figures, record)
    return ablation


def save_weights(
    source: DatasetLike | Weights,
    out: StrPath = ".",
    *,
    shuffles: int = SHUFFLES,
    figures: str = "svg",
    **changes: Setting,
) -> Weights:
    """Write the table, figures and report of `compare_weights` in `runs/<name>/weights/`."""
    study, place = _prepare("weights", "weights", source, out, figures, changes)
    weights = source if isinstance(source, Weights) else compare_weights(study, shuffles=shuffles)
    record = _record(study, figures, shuffles=weights.shuffles)
    _save(place, contents.weights_report(weights, record), figures, record)
    return weights


def save_learning_curve(
    source: DatasetLike | LearningCurve,
    out: StrPath = ".",
    *,
    learners: Sequence[str] | None = None,
    figures: str = "svg",
    **changes: Setting,
) -> LearningCurve:
    """Write the table, figure and report of `learning_curve` in `runs/<name>/curve/`."""
    study, place = _prepare("curve", "curve", source, out, figures, changes)
    curve = source if isinstance(source, LearningCurve) else learning_curve(study, learners)
    record = _record(study, figures, systems=list(curve.frame["system"].unique()))
    _save(place, contents.curve_report(curve, record), figures, record)
    return curve


def save_explanation(
    source: DatasetLike | Experiment,
    query_id: str | None,
    doc_id: str | None = None,
    out: StrPath = ".",
    *,
    system: str | None = None,
    figures: str = "svg",
    **changes: Setting,
) -> Explanation:
    """Write what `explain` finds in `runs/<name>/explanation/<request>-<venue>-<system>/`."""
    if query_id is None:
        raise InputError("a venue's score depends on the request; name one with --explain")
    study, place = _prepare("weights", "explanation", source, out, figures, changes)
    tested_row(study, query_id)
    finished = isinstance(source, Experiment)
    experiment = source if finished else run_experiment(study, [system] if system else ())
    assert isinstance(experiment, Experiment)
    sheet = explain(experiment, query_id, doc_id, system=system)
    words = (str(query_id), sheet.doc_id, sheet.systems[0])
    folder = "-".join(quote(word, safe="")[: _LONGEST_NAME // 3] for word in words)
    place = replace(place, home=place.home / folder)
    record = _record(study, figures, explain=query_id, venue=doc_id, system=system)
    if not system:
        _note_systems(record, experiment)
    _save(place, contents.explanation_report(sheet, record), figures, record)
    return sheet


def save_fusion(
    runs: Iterable[Any] | Mapping[str, Any],
    out: StrPath = "runs/fusion",
    methods: Sequence[str] = (),
    *,
    normalisation: str = "min-max",
    qrels: Any = None,
    requests: Any = None,
    data_dir: StrPath | None = None,
    figures: str = "svg",
    **changes: Setting,
) -> Fusion:
    """`fuse`, saved. `out` is a run file if its name has an extension, and else a folder.

    `requests` is a frame, a dataset or a file that tells who made each request.
    """
    choose(FORMATS, figures, "figure format")
    named, out = name_runs(runs), Path(out).expanduser()
    given = {"run": list(named.values()), "qrels": [qrels], "requests": [requests]}
    paths = {role: [Path(s) for s in sources if is_path(s)] for role, sources in given.items()}
    place = Destination("fuse", out, out, [path for found in paths.values() for path in found])
    if is_file := not out.is_dir() and (out.exists() or bool(out.suffix)):
        if len(methods) > 1 or (not methods and qrels is not None):
            raise InputError("is a file, which holds one run; give one --method, or a folder", out)
        check_not_input(out, place.inputs)
        if not out.exists():
            check_outputs([out])
    else:
        place.check(out / f"{method.lower()}.run" for method in methods)
    people = read_asked(requests, data_dir).requests if is_path(requests) else requests
    fusion = fuse(
        named, methods, normalisation=normalisation, qrels=qrels, requests=people, **changes
    )
    files = _run_files(out, fusion.runs)
    if is_file:
        files.popitem()[1](out)
        log.info("Saved %s", out)
        return fusion

    options = {"method": list(methods), "data": data_dir, "normalisation": normalisation, **changes}
    options |= {role: given[role][0] for role in ("qrels", "requests") if paths[role]}
    options |= {"measure": options.pop("measures", None), "figures": _unusual(figures)}
    settings = {name: value for name in ("rankers", "depth") if (value := options.pop(name, None))}
    hashes = [entry for role, found in paths.items() for entry in hashed(role, found)]
    record = Record("fusion", settings, {k: v for k, v in options.items() if v is not None}, hashes)
    if qrels is None:
        place.save(files, record)
        log.info("Saved %s", ", ".join(map(str, files)))
    else:
        _save(place, contents.fusion_report(fusion, paths["run"], record), figures, record, files)
    return fusion


def _save(
    place: Destination,
    report: Report,
    figures: str,
    record: Record,
    files: Mapping[Path, Writer] | None = None,
) -> None:
    place.save({**(files or {}), **report.files(place.home, figures)}, record)
    log.info("Saved %s", place.home / "report.html")


def _record(study: Study, figures: str, **options: Any) -> Record:
    return record_of(study, options | {"figures": _unusual(figures)})


def _note_systems(record: Record, experiment: Experiment) -> None:
    """In Python they may have been named outside the settings."""
    tried = len(experiment.outcomes) + len(experiment.skipped)
    if tried < len(experiment.study.trainer().systems()):
        record.settings["systems"] = list(experiment.outcomes)


def _unusual(figures: str) -> str | None:
    return None if figures == "svg" else figures


def _root(out: StrPath, figures: str, changes: Mapping[str, Any], finished: bool) -> Path:
    """The output folder, once all that can be refused at a glance has been."""
    choose(FORMATS, figures, "figure format")
    check_outputs([(root := Path(out).expanduser()) / "manifest.json"])
    if finished and (given := [name for name, value in changes.items() if value is not None]):
        raise InputError(f"these results are finished; give {min(given)} when making them")
    return root


def _prepare(
    command: str, folder: str, source: Any, out: StrPath, figures: str, changes: Mapping[str, Any]
) -> tuple[Study, Destination]:
    finished = isinstance(source, Experiment | Ablation | Weights | LearningCurve)
    root = _root(out, figures, changes, finished)
    study = source.study if finished else open_study(source, **changes)
    place = Destination(command, root, root / "runs" / _folder(study, root) / folder, study.inputs)
    place.check()
    return study, place


def _folder(study: Study, root: Path) -> str:
    """The name of the study's files: its own, unless another dataset's results have that.

    Other questions about one dataset get another name, so that their results stand side by side.
    """
    task = study.protocol.suffix
    own = study.name + task
    names = chain([own, longer_name(study) + task], (f"{own}-{number}" for number in count(2)))
    name = next(n for n in names if is_free_for(root / "runs" / n, study))
    if name != own:
        log.warning("runs/%s has another dataset's results, so these are %s.", own, name)
    return name


def _extras(experiment: Experiment, wanted: bool | None) -> contents.Extras | str:
    """A quick ablation, the weights and a learning curve, if wanted or if they take seconds."""
    study = experiment.study
    small = len(study.table) <= MAX_STUDY_CANDIDATES and len(study.groups) <= MAX_STUDY_GROUPS
    if wanted or (wanted is None and small and set(LEARNERS) <= set(experiment.outcomes)):
        return contents.Extras(
            _attempt(partial(run_ablation, study, AblationOptions(modes=["without"], repeats=1))),
            _attempt(partial(compare_weights, experiment)),
            _attempt(partial(learning_curve, study)),
        )
    why = (
        f"A report has them unasked if `linear` and `lambdamart` are run on at most "
        f"{MAX_STUDY_CANDIDATES:,} candidates and {MAX_STUDY_GROUPS} feature groups. "
    )
    return (
        f"An ablation, the weights and a learning curve were not computed. {why * (wanted is None)}"
        "Add `--studies` for them, or run `ltr ablate`, `ltr weights` and `ltr curve`."
    )


def _attempt(run: Callable[[], T]) -> T | str:
    """A study that this data does not allow must not cost the experiment its results."""
    try:
        return run()
    except InputError as error:
        return f"Not computed: {error}."


def _run_files(folder: Path, runs: Mapping[str, pd.DataFrame]) -> dict[Path, Writer]:
    def write(tag: str, path: Path) -> None:
        write_run(path, [runs[tag]], tag)

    return {folder / f"{tag}.run": partial(write, tag) for tag in runs}


def _stage_files(study: Study, place: Destination) -> dict[str, Path]:
    """Where each stage's table goes, unless that very file is what the study reads."""
    paths = {}
    for stage, kind in (("candidates", "csv"), ("features", "parquet"), ("qrels", "qrels")):
        if study.is_input(path := place.root / stage / f"{place.home.name}.{kind}"):
            log.info("Left %s as it is: it is an input.", path)
        else:
            paths[stage] = path
    return paths


def _check_ids(study: Study) -> None:
    """Ids that a run file cannot hold are refused now, and not once the systems are trained."""
    (queries,) = columns_of(study.dataset.requests, ["query_id"], study.name)
    (venues,) = columns_of(study.dataset.venues, ["venue_id"], study.name)
    trec_lines([queries, "Q0", queries], study.name)
    trec_lines([pa.repeat("query", len(venues)), "Q0", venues], study.name)


def _write_features(table: FeatureTable, path: Path) -> None:
    starts = range(0, len(table), _ROWS_AT_ONCE)
    rows = (slice(start, start + _ROWS_AT_ONCE) for start in starts)
    write_chunks(path, (table.take(chunk).to_frame() for chunk in rows))
