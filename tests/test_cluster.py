"""The same bytes from a Dask cluster on loopback as from local cores."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import ltr
from ltr.features import extraction


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    env = {"LTR_CACHE": str(tmp_path_factory.mktemp("workers"))}
    scheduler = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, env=env, scheduler_kwargs=scheduler, **options
    ) as cluster:
        yield cluster.scheduler_address


def results(town, quick, path):
    study = ltr.open_study(town, **quick)
    ltr.write_ranking(ltr.train(study), study, path)
    runs = ltr.run_experiment(study, ["lambdamart"]).run("lambdamart").to_csv()
    return path.read_bytes(), runs, str(ltr.ablate(study, ["linear"], modes=["without"], repeats=1))


def test_folds_cells_and_chunks_survive_a_killed_worker(
    address, town, quick, tmp_path, monkeypatch
):
    monkeypatch.setattr(extraction, "CHUNK_PAIRS", 500)
    mark = tmp_path / "killed"

    class DieOnce(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **details):
            self.started += finish == "executing"
            if self.started == 3 and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    with Client(address) as client:
        client.register_plugin(DieOnce())
    with ltr.workers(scheduler=address):
        remote = results(town, quick, tmp_path / "remote.run")
    assert mark.exists()
    with ltr.workers(1):
        assert remote == results(town, quick, tmp_path / "local.run")


def test_arima_fits(address, tmp_path, monkeypatch):
    hours = pd.date_range("2024-03-04", periods=72, freq="h")
    counts = np.random.default_rng(0).poisson(20, 144)
    history = pd.DataFrame(
        {"venue_id": ["a"] * 72 + ["b"] * 72, "time": [*hours] * 2, "count": counts}
    )
    with ltr.workers(scheduler=address):
        remote = ltr.forecast_attendance(history, model="arima")
    monkeypatch.setenv("LTR_CACHE", str(tmp_path))
    with ltr.workers(1):
        pd.testing.assert_frame_equal(
            remote, ltr.forecast_attendance(history, model="arima"), check_exact=True
        )
    assert set(remote["model"]) == {"arima"}
