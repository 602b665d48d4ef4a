"""The same bytes from a Dask cluster on loopback as from local cores."""

import os
import signal
import threading
from functools import partial
from itertools import product

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import ltr
from benchmarks.generated_logs import generate_log, true_ndcg
from ltr.candidates.generation import CandidateFinder
from ltr.core import cluster as clusters
from ltr.core.parallel import current_cluster, parallel_map
from ltr.experiments.large_log import training
from ltr.experiments.large_log.finding import find_large_log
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


CAP = 2_000_000


@pytest.fixture
def capped(address):
    """Workers that may keep 2 MB of data in memory, and put the rest on disk.

    Python itself takes far more, so their processes are not limited. benchmarks/cluster.py does so.
    """

    def cap(limit, dask_worker):
        memory = dask_worker.memory_manager
        memory.memory_pause_fraction = memory.memory_spill_fraction = False
        before, memory.memory_limit = memory.memory_limit, limit
        dask_worker.data.n = 0.6 * limit
        return before

    with Client(address) as client:
        before = min(client.run(cap, CAP).values())
        with ltr.workers(scheduler=address):
            yield
        client.run(cap, before)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A generated log in three files, which cut through its lists; and its true gains."""
    folder = tmp_path_factory.mktemp("large")
    log, truth = generate_log(searches=4000, length=10, venues=80)
    log["user_id"] = log["user_id"].astype(str).mask(log["search_id"] % 10 == 0, "guest")
    log["bookings_so_far"] = log.groupby("venue_id")["booking"].transform("sum")
    for day in range(3):
        log[day::3].to_csv(folder / f"day-{day}.csv", index=False)
    assert sum(path.stat().st_size for path in folder.iterdir()) > CAP
    return folder, log, truth


def test_a_log_larger_than_any_worker_trains_as_well_as_on_one_machine(
    capped, address, large, cli, tmp_path, monkeypatch
):
    (folder, log, truth), test = large, slice(32_000, None)
    monkeypatch.setattr(training, "bytes_per_row", lambda features: 1)  # or most lists would go
    (tmp_path / "log.toml").write_text(
        f"dataset = '{folder}'\n[rankers.lambdamart]\nlearning_rate = 0.5\nleaves = 6"
    )
    notes = cli("train", "log.toml", "--scheduler", address).err
    assert "2 workers hold its 40,000 rows in 2 parts" in notes
    assert "Trained on the first 3,200 requests" in notes
    assert "count as unknown: 1, such as 'guest'" in notes
    assert "On 800 test lists" in notes
    with ltr.workers(1):
        study = ltr.open_study("log.toml")
        spread, single = ltr.load_model(tmp_path / "model.json"), ltr.train(study, "lambdamart")
        runs = [ltr.rank(model, study) for model in (spread, single)]
    pairs = (
        log[["search_id", "venue_id"]][test].set_axis(["query_id", "doc_id"], axis=1).astype(str)
    )
    assert len(runs[0]) == len(pairs)  # the lists that it has not learned from
    ours, theirs = (true_ndcg(pairs.merge(run)["score"], truth[test], 10) for run in runs)
    assert ours > theirs - 0.02 > true_ndcg(-log["position"][test], truth[test], 10) + 0.1
    assert spread.ranker.features == single.ranker.features  # so neither has revenue or the totals
    assert "[num_machines: 2]" in spread.ranker.trees
    assert spread.ranker.booster.num_trees() < 200  # they stopped together
    assert "127.0.0.1" not in spread.ranker.trees
    rates, exact = spread.own.rates, single.own.rates
    assert rates.venues.ids == exact.venues.ids
    for name, values in exact.venues.features.items():
        np.testing.assert_allclose(rates.venues.features[name], values, rtol=0.1)
    people, venues = zip(*product(rates.people.ids[::20], rates.venues.ids), strict=True)
    found, expected = (
        each.features(each.people.rows(people), each.venues.rows(venues)) for each in (rates, exact)
    )
    np.testing.assert_array_equal(found["person_venue_clicks"], expected["person_venue_clicks"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"system": "ensemble"}, "only lambdamart can be trained"), ({"tune": 2}, "nothing is tuned")],
)
def test_what_a_large_log_cannot_train_is_refused(capped, large, settings, message):
    with pytest.raises(ltr.InputError, match=message):
        ltr.train(large[0], **settings)


def test_a_bad_cell_of_a_large_log_is_named_by_its_file_and_line(capped, large, tmp_path):
    log = large[1][:4000].astype({"position": str})
    log.loc[3000, "position"] = "top"
    log.to_csv(tmp_path / "clicks.csv", index=False)
    with pytest.raises(ltr.InputError, match=r"clicks\.csv, line 3002: position 'top'"):
        ltr.train(tmp_path / "clicks.csv")


def test_a_log_that_fits_is_loaded_as_on_one_machine(address, large):
    with ltr.workers(scheduler=address):
        assert find_large_log(large[0]) is None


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


def test_work_that_needs_every_worker_does_not_wait_for_a_lost_one():
    never = threading.Event()
    local = loopback(1, processes=False, protocol="tcp://")
    with local, ltr.workers(scheduler=local.scheduler_address):

        def work():
            local.scale(0)
            never.wait()

        with pytest.raises(ltr.LtrError, match="stopped, and its part went with it"):
            current_cluster().with_all_workers(work)
    never.set()


def test_an_empty_and_then_lost_scheduler_is_one_message(caplog):
    with loopback(0) as cluster, ltr.workers(scheduler=cluster.scheduler_address):

        def items():
            yield 1
            cluster.close()

        with pytest.raises(ltr.LtrError, match="lost the Dask scheduler"):
            list(parallel_map(abs, items()))
    assert "has no workers" in caplog.text
