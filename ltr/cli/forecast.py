"""`ltr forecast`."""

import logging
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from ltr.cli.common import Data, Jobs, Json, Scheduler, Seed, Timezone, print_json, print_sheets
from ltr.core.errors import InputError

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

    if out and out.resolve() in {Path(given).resolve() for given in (file, venues) if given}:
        raise InputError("is also an input; choose another name for --out", out)
    shared = {
        "venues": venues,
        "timezone": timezone,
        "absent_hours": absent_hours,
        "seed": seed or 0,
        "data_dir": data,
    }
    with workers(jobs, scheduler):
        if backtest:
            if horizon != 24:
                raise InputError("a backtest forecasts 24 hours; leave out --horizon")
            periods = {"training_days": training_days} if training_days else {}
            _backtest(
                file, model, out, plot, json, days=days or None, sample=sample, **periods, **shared
            )
            return
        if len(model or ()) > 1 or len(training_days or ()) > 1 or sample or days != 10:
            raise InputError("several models or periods, --days and --sample need --backtest")
        name, period = model and model[0], training_days and training_days[0]
        _forecast(file, horizon, out, json, model=name, training_days=period, **shared)


def _forecast(file: str, horizon: int, out: Path | None, json: bool, **options: Any) -> None:
    from ltr.core.tables import write_table
    from ltr.forecast.attendance import forecast_attendance

    forecasts = forecast_attendance(file, horizon, **options)
    if out:
        write_table(out, forecasts)
        log.info("Wrote %s forecasts to %s.", f"{len(forecasts):,}", out)
    if json:
        print_json(forecasts.to_dict("records"))
    elif not out:
        with TemporaryDirectory() as folder:
            write_table(table := Path(folder, "forecasts.csv"), forecasts)
            with table.open("rb") as stream:  # bytes, so that the CSV is UTF-8 in any locale
                shutil.copyfileobj(stream, sys.stdout.buffer)


def _backtest(
    file: str, models: list[str] | None, out: Path | None, plot: Path, json: bool, **options: Any
) -> None:
    from ltr.forecast.backtest import QUICK_MODELS, backtest
    from ltr.forecast.results import check_picture

    check_picture(plot)
    result = backtest(file, models or QUICK_MODELS, **options)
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
