"""`ltr forecast`."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ltr.cli.common import (
    Data,
    Declare,
    Jobs,
    Json,
    Scheduler,
    Seed,
    Timezone,
    listed,
    print_json,
    print_sheets,
)
from ltr.core.errors import InputError
from ltr.core.files import check_not_input
from ltr.core.tables.results import sheet_format

log = logging.getLogger(__name__)


def forecast(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Attendance, check-ins, or a dataset.")
    ],
    horizon: Annotated[int, typer.Option(help="How many hours to forecast.")] = 24,
    model: Annotated[
        list[str] | None,
        typer.Option(
            help="pooled (the default), mean, naive, seasonal-naive, weekday-mean, arima, "
            "smoothing or neural. A backtest takes several, or all."
        ),
    ] = None,
    training_days: Annotated[
        list[int] | None,
        typer.Option(help="Days to learn from. A backtest takes several; 7 and 21 by default."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Save the result here.")] = None,
    venues: Annotated[
        Path | None, typer.Option(help="Categories, cities and coordinates; else beside FILE.")
    ] = None,
    timezone: Timezone = None,
    declare: Declare = None,
    absent_hours: Annotated[
        str, typer.Option(help="What an hour without a count means: auto, missing or zero.")
    ] = "auto",
    backtest: Annotated[
        bool, typer.Option("--backtest", help="Compare the models on days of the past.")
    ] = False,
    days: Annotated[int, typer.Option(min=0, help="Days to backtest on; 0 for all.")] = 10,
    sample: Annotated[
        int | None, typer.Option(help="Backtest on only this many venue-days.")
    ] = None,
    plot: Annotated[Path, typer.Option(help="The backtest's picture.")] = Path("backtest.png"),
    seed: Seed = None,
    data: Data = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Forecast hourly attendance, or compare forecasting models."""
    from ltr.core.parallel import workers
    from ltr.core.tables.files import table_format
    from ltr.data.loading import load_if_dataset
    from ltr.history.forecast.reading import files_read
    from ltr.history.forecast.results import check_picture

    models, periods = listed(model) or [], training_days or []
    if backtest:
        check_picture(plot)
        if horizon != 24:
            raise InputError("a backtest forecasts 24 hours; leave out --horizon")
    elif len(models) > 1 or len(periods) > 1 or sample or days != 10:
        raise InputError("several models or periods, --days and --sample need --backtest")
    source = load_if_dataset(file, data, timezone=timezone, declare=declare or None)
    if out:
        (sheet_format if backtest else table_format)(out)
        check_not_input(out, files_read(source, venues))
    options: dict[str, Any] = {"venues": venues, "timezone": timezone, "seed": seed or 0}
    options["absent_hours"] = absent_hours
    with workers(jobs, scheduler):
        if backtest:
            options |= {"training_days": periods} if periods else {}
            _backtest(source, models, out, plot, json, days=days or None, sample=sample, **options)
        else:
            name, period = next(iter(models), None), next(iter(periods), None)
            _forecast(source, horizon, out, json, model=name, training_days=period, **options)


def _forecast(source: Any, horizon: int, out: Path | None, json: bool, **options: Any) -> None:
    from ltr.core.tables.files import write_table, write_to
    from ltr.history.forecast.attendance import forecast_attendance

    forecasts = forecast_attendance(source, horizon, **options)
    if out:
        write_table(out, forecasts)
        log.info("Wrote %s forecasts to %s.", f"{len(forecasts):,}", out)
    if json:
        print_json(forecasts.to_dict("records"))
    elif not out:
        write_to(sys.stdout.buffer, [forecasts], "csv")  # bytes, so it is UTF-8 in any locale


def _backtest(
    source: Any, models: list[str], out: Path | None, plot: Path, json: bool, **options: Any
) -> None:
    from ltr.history.forecast.backtest import QUICK_MODELS, backtest

    result = backtest(source, models or QUICK_MODELS, **options)
    if out:
        result.sheet().save(out)
    result.plot(plot)
    if json:
        print_json(result.table().to_dict("records"))
    else:
        print_sheets(*result.sheets())
    log.info("The plot is in %s.", plot)
    if not models:
        log.info("ARIMA, smoothing and neural take seconds a series: add --model all --sample 20.")
