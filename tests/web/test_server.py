import signal
import socket
import subprocess
import sys

import pytest

TOKEN = "a-token-for-this-test"


def test_judgments_survive_a_kill_and_secrets_stay_out_of_the_log(launch, monkeypatch, tmp_path):
    monkeypatch.setenv("LTR_TOKEN", TOKEN)
    situation = {"lat": 40, "lon": -100, "time": "2024-06-05T19:00", "knowledge": "visited"}
    with launch("demo", "--jobs", "2") as (server, process):
        assert server.get(f"collection?token={TOKEN}").status_code == 401
        server.headers["Authorization"] = f"Bearer {TOKEN}"
        assert "restarted with $LTR_ORGANISER_TOKEN" in server.get("study/export").text
        progress = server.judge(server.begin(situation, likes=["Pizza"]), 2)
        question = {"lat": 40, "lon": -100, "likes": ["Pizza"]}
        forked = server.post("suggestions", json=question).json()
        assert "did you mean" in server.post("suggestions", json=question | {"system": "ful"}).text
        process.kill()  # its workers must go too, or the pipes would stay open
        log = "".join(process.communicate())
    with launch("demo", "--jobs", "1") as (again, process):
        assert again.post("suggestions", json=question, headers=server.headers).json() == forked
        assert again.get("participant", headers=server.headers).json()["request"] == progress
        process.send_signal(signal.SIGINT)
        log += "".join(process.communicate())
    assert (progress["judged"], process.returncode) == (1, 0)
    assert "demo-judgments.sqlite" in log
    assert "$LTR_ORGANISER_TOKEN is not set, so nobody can download" in log
    written = log.encode() + (tmp_path / "demo-judgments.sqlite").read_bytes()
    for word in (TOKEN, server.headers["X-Participant"], "Traceback", "Warning"):
        assert word.encode() not in written


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only")
def test_a_killed_worker_costs_no_answer():
    code = """
import os
from ltr.web.work_queue import Forked
def is_here(server, die):
    return os.getpid() == server or (die and os._exit(1))
workers = Forked(os.getpid(), 2)
assert [workers.run(is_here, die) for die in (False, True, False)] == [False, True, True]
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_a_port_that_is_taken_is_refused(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        error = cli("serve", "demo", "--port", taken.getsockname()[1], status=2).err
    assert "in use; try --port 0" in error


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--port", 70000], "from 0 to 65535"),
        (["--port", 0, "--depth", 0], "from 1 to 100"),
        (["--port", 0, "--system", "ful"], "did you mean 'full'"),
        (["--port", 0, "--streets", "roads.shp"], "not an OpenStreetMap extract"),
        (["--port", 0, "--unfinished"], "goes with --export"),
        (["--export", "study"], "has no judgments"),
    ],
)
def test_bad_options_leave_nothing_behind(cli, tmp_path, options, cause):
    assert cause in cli("serve", "demo", *options, status=2).err
    assert not [*tmp_path.iterdir()]
