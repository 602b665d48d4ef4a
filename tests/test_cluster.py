"""The same bytes from a Dask cluster on loopback as from local cores."""

import os
import signal
from functools import partial

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import ltr
from ltr.candidates.generation import CandidateFinder
from ltr.core import cluster as clusters
from ltr.core.parallel import parallel_map
from ltr.features import chunks
from ltr.features.extraction import Extractor


def loopback(count, **options):
    return LocalCluster(
        n_workers=count,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        **options,
    )


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with loopback(2, env={"LTR_CACHE": str(tmp_path_factory.mktemp("workers"))}) as cluster:
        yield cluster.scheduler_address


def results(town, quick, path):
    study = ltr.open_study(town, **quick)
    ltr.write_ranking(ltr.train(study), study, path)
    runs = ltr.run_experiment(study, ["lambdamart"]).run("lambdamart").to_csv()
    return path.read_bytes(), runs, str(ltr.ablate(study, ["linear"], modes=["without"], repeats=1))


def test_folds_cells_and_chunks_survive_a_killed_worker(
    address, town, quick, tmp_path, monkeypatch
):
    monkeypatch.setattr(chunks, "CHUNK_PAIRS", 500)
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
        local = results(town, quick, tmp_path / "local.run")
    # As lines, since pytest takes minutes to show how two long texts differ.
    assert [text.splitlines() for text in remote] == [text.splitlines() for text in local]


def test_the_workers_make_candidates_and_features_from_the_tables(address, town, monkeypatch):
    local, remote = (ltr.open_study(town, max_requests=40, protocol="next-move") for _ in "ab")
    expected, recall, sent = local.table, local.recall().rows, []

    def measuring(work, chunks):
        sent.append(len(cloudpickle.dumps(work)))
        return parallel_map(work, chunks)

    monkeypatch.setattr(chunks, "parallel_map", measuring)
    monkeypatch.setattr(Extractor, "prepare", None)  # here, and not in the workers' processes
    monkeypatch.setattr(CandidateFinder, "lists", None)
    with ltr.workers(scheduler=address):
        np.testing.assert_array_equal(remote.table.values, expected.values)
    assert remote.recall().rows == recall
    assert sent[0] < 1.5 * len(cloudpickle.dumps(remote.dataset))


def test_a_table_is_sent_once_for_all_folds_and_systems(address, ranking, monkeypatch):
    study, sent = ltr.open_study(ranking(queries=50, size=20)), []
    values, task = study.table.values.tobytes("F"), clusters.Cluster._task

    def recording(self, function, first, *others):
        sent.append(first)
        return task(self, function, first, *others)

    monkeypatch.setattr(clusters, "_LARGE_BYTES", len(values))
    monkeypatch.setattr(clusters.Cluster, "_task", recording)
    with ltr.workers(scheduler=address):
        for _ in range(2):
            ltr.run_experiment(study, ["linear"])
    assert sum(values in each for each in sent) == 1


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


def test_large_shared_data_gives_no_warning_and_a_tasks_error_is_its_own(address, recwarn):
    with ltr.workers(scheduler=address):
        assert list(parallel_map(partial(np.take, np.arange(2_000_000)), [7])) == [7]
        with pytest.raises(ValueError, match="seven"):
            list(parallel_map(int, ["seven"]))
    assert not [warning for warning in recwarn if "large graph" in str(warning.message)]


def test_a_task_that_kills_its_workers_is_one_message():
    with loopback(1) as cluster, ltr.workers(scheduler=cluster.scheduler_address):
        cluster.scheduler.allowed_failures = 0
        with pytest.raises(ltr.LtrError, match="killed every Dask worker"):
            list(parallel_map(os._exit, [1]))


def test_an_empty_and_then_lost_scheduler_is_one_message(caplog):
    with loopback(0) as cluster, ltr.workers(scheduler=cluster.scheduler_address):

        def items():
            yield 1
            cluster.close()

        with pytest.raises(ltr.LtrError, match="lost the Dask scheduler"):
            list(parallel_map(abs, items()))
    assert "has no workers" in caplog.text
