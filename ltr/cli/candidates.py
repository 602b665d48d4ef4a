"""`ltr candidates`: a dataset's candidate lists, or the venues that a source has near a place."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from ltr.cli.common import (
    DATASET_HELP,
    Data,
    Declare,
    Json,
    Seed,
    Timezone,
    listed,
    print_json,
    print_sheets,
)
from ltr.core.errors import InputError
from ltr.core.tables.results import ResultSheet

_SOURCE_HELP = (
    "overpass, yelp, foursquare, or the path of an OSM extract, Overture or Foursquare Parquet, "
    "the Yelp Open Dataset or a venues table. Repeat it to merge sources."
)
_SHOWN = ["name", "categories", "rating", "review_count", "distance_km", "venue_id"]
_TIME_FORMATS = ["%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S"]


def candidates(
    dataset: Annotated[str | None, typer.Argument(metavar="[DATASET]", help=DATASET_HELP)] = None,
    source: Annotated[list[str] | None, typer.Option(help=_SOURCE_HELP)] = None,
    near: Annotated[str | None, typer.Option(metavar="LAT,LON", help="Where to look.")] = None,
    city: Annotated[
        str | None,
        typer.Option(help="Where to look, by name. With a DATASET, where its examples are."),
    ] = None,
    radius_km: Annotated[float | None, typer.Option(help="20 by default.")] = None,
    category: Annotated[
        list[str] | None, typer.Option(help="A category or a broad class; may be repeated.")
    ] = None,
    per_category: Annotated[
        int | None, typer.Option(help="Top venues of each category; 20 for a DATASET, else all.")
    ] = None,
    open_at: Annotated[
        datetime | None,
        typer.Option(
            formats=_TIME_FORMATS,
            metavar="TIME",
            help="Leave out what is shut at 2024-05-03T21:00.",
        ),
    ] = None,
    select: Annotated[
        bool, typer.Option("--select", help="Apply the venue-centric paper's selection policy.")
    ] = False,
    generators: Annotated[
        list[str] | None, typer.Option(help="Only these candidate generators, as own,nearest.")
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(help="Take the requests of a protocol, as last-checkin.")
    ] = None,
    judged: Annotated[
        bool,
        typer.Option("--judged", help="Take the experiment's requests, not the dataset's own."),
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="The file for the candidates or, with no DATASET, venues.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="A new folder for a dataset that has the source's venues.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the calls to each service, and make none.")
    ] = False,
    cache_hours: Annotated[
        float | None, typer.Option(help="Keep replies this long, if your terms allow it.")
    ] = None,
    data: Data = None,
    seed: Seed = None,
    timezone: Timezone = None,
    declare: Declare = None,
    as_json: Json = False,
) -> None:
    """Make each request's candidates or, without a DATASET, list the venues near a place."""
    from ltr.candidates.area import VenueQuery
    from ltr.candidates.settings import SelectionSettings
    from ltr.data.sources.registry import is_source, open_sources

    if dataset is None:
        if not (source or near or city):
            raise InputError("give a DATASET, or a place such as --near 60.17,24.94")
        _refuse("needs a DATASET", judged=judged, generators=generators, protocol=protocol)
        query = VenueQuery(
            open_sources(source or "overpass", cache_hours),
            near,
            radius_km,
            listed(category) or (),
            city,
            per_category,
            open_at,
            SelectionSettings() if select else None,
            seed or 0,
        )
        if dry_run:
            return _print_calls(query.calls(), as_json)
        if save:
            cuts = {"per_category": per_category, "open_at": open_at, "select": select, "out": out}
            _refuse("does not go with --save, which keeps the whole area", **cuts)
            return _print_facts("Saved", query.save_dataset(save, timezone), as_json)
        venues = query.list_venues(out)
        if as_json or not out:
            return _print_venues(venues, as_json)
        return _print_facts("Saved", {"venues": len(venues), "file": out}, as_json)

    from ltr.candidates.sourced_dataset import count_dataset_calls
    from ltr.experiments.steps import write_candidates
    from ltr.experiments.study import open_study

    if Path(dataset).is_file() and is_source(dataset):
        raise InputError("is a source of venues, not a dataset; give it as --source", dataset)
    _refuse("does not go with a DATASET", near=near, category=category, open_at=open_at)
    if source:
        _refuse("does not go with --source", judged=judged, protocol=protocol)
    else:
        _refuse("needs --source", save=save, dry_run=dry_run, city=city, cache_hours=cache_hours)
    selection: dict[str, Any] | None = {} if select else None
    rules = {"radius_km": radius_km, "per_category": per_category, "selection": selection}
    study = open_study(
        dataset,
        data_dir=data,
        seed=seed,
        timezone=timezone,
        declare=declare or None,
        protocol=protocol,
        candidates=rules | {"generators": listed(generators)},
    )
    sources = open_sources(source, cache_hours) if source else []
    if dry_run:
        settings = study.settings.candidates
        calls = count_dataset_calls(study.loaded, sources, settings, examples_city=city)
        return _print_calls(calls, as_json)
    facts = write_candidates(
        study, out, judged=judged, venues=sources, examples_city=city, save=save
    )
    return _print_facts(f"Candidates of {study.name}", facts, as_json)


def _refuse(reason: str, **options: object) -> None:
    for name, value in options.items():
        if value:
            raise InputError(f"--{name.replace('_', '-')} {reason}")


def _print_calls(calls: dict[str, int], as_json: bool) -> None:
    if as_json:
        return print_json(calls)
    rows = [{"source": name, "calls at most": count} for name, count in calls.items()]
    return print_sheets(ResultSheet("Dry run", rows, ["Replies in the cache need no call."]))


def _print_facts(title: str, facts: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(facts)
    from ltr.candidates.lists import recall_sheet

    row = {k: str(v) if isinstance(v, Path) else v for k, v in facts.items() if v is not None}
    unmatched = row.pop("unmatched", None)
    notes = [f"Examples not found ({len(unmatched)}): {'; '.join(unmatched)}"] if unmatched else []
    recalls = [recall_sheet(facts["generators"])] if row.pop("generators", None) else []
    return print_sheets(ResultSheet(title, [row], notes), *recalls)


def _print_venues(venues: Any, as_json: bool) -> None:
    shown = venues if as_json else venues.filter(_SHOWN).dropna(axis=1, how="all")
    shown = shown.astype({"review_count": "Int64"} if "review_count" in shown else {})
    rows = shown.astype(object).where(shown.notna(), None).to_dict("records")
    if as_json:
        return print_json(rows)
    if not rows:
        return print("No venues. Check the place (latitude first), the radius and the category.")
    formats = {"rating": ".1f", "distance_km": ".2f"}
    return print_sheets(ResultSheet(f"Venues: {len(rows):,}", rows, formats=formats))
