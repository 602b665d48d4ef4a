import json
import os
import signal
import threading
from pathlib import Path

import pytest

from ltr import InputError
from ltr.core.files import write_text
from ltr.experiments.report.destination import Destination
from ltr.experiments.report.manifest import Record

RECORD = Record("x")
A_SHA256 = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"


def place(root, command="experiment", inputs=()):
    return Destination(command, root, root / "runs/x", frozenset(inputs))


def files(root, texts):
    return {root / name: lambda p, text=text: write_text(p, text) for name, text in texts.items()}


def contents(root):
    found = (
        p for p in root.rglob("*") if p.is_file() and p.name not in (".ltr-lock", "manifest.json")
    )
    return {p.relative_to(root).as_posix(): p.read_text() for p in found}


@pytest.fixture
def earlier(tmp_path):
    texts = {"qrels/x.qrels": "a", "runs/x/old.run": "b", "runs/x/tables/old.csv": "c"}
    place(tmp_path).save(files(tmp_path, texts), RECORD)
    return texts


def test_the_manifest_has_a_version_and_the_hash_of_each_output(tmp_path, earlier):
    manifest = json.loads((tmp_path / "runs/x/manifest.json").read_text())
    assert (manifest["format"], manifest["command"], manifest["name"]) == (2, "ltr experiment", "x")
    assert manifest["outputs"].keys() == earlier.keys()
    assert manifest["outputs"]["qrels/x.qrels"] == A_SHA256


def test_only_the_unedited_files_of_the_earlier_run_go(tmp_path, earlier):
    (tmp_path / "runs/x/old.run").write_text("edited")
    (tmp_path / "runs/x/mine.run").write_text("mine")
    place(tmp_path).save(files(tmp_path, {"qrels/x.qrels": "new"}), RECORD)
    assert contents(tmp_path) == {
        "qrels/x.qrels": "new",
        "runs/x/old.run": "edited",
        "runs/x/mine.run": "mine",
    }
    assert not (tmp_path / "runs/x/tables").exists()


def test_an_earlier_output_that_is_now_an_input_is_neither_removed_nor_replaced(tmp_path, earlier):
    guarded = place(tmp_path, inputs=[tmp_path / "qrels/x.qrels"])
    with pytest.raises(InputError, match="is an input"):
        guarded.save(files(tmp_path, {"qrels/x.qrels": "new"}), RECORD)
    guarded.save({}, RECORD)
    assert contents(tmp_path) == {"qrels/x.qrels": "a"}


def test_judgments_that_are_the_users_own_are_copied_before_they_are_replaced(tmp_path):
    write_text(tmp_path / "qrels/x.qrels", "a")
    place(tmp_path).save(files(tmp_path, {"qrels/x.qrels": "new"}), RECORD)
    place(tmp_path).save(files(tmp_path, {"qrels/x.qrels": "newer"}), RECORD)
    copy = f"runs/x/replaced/{A_SHA256[:8]}-x.qrels"
    assert contents(tmp_path) == {"qrels/x.qrels": "newer", copy: "a"}


def test_a_manifest_cannot_remove_files_outside_the_output_folder(tmp_path):
    (outside := tmp_path / "outside.txt").write_text("a")
    outputs = dict.fromkeys(["../outside.txt", str(outside)], A_SHA256)
    manifest = {"format": 1, "command": "ltr experiment", "outputs": outputs}
    write_text(tmp_path / "out/runs/x/manifest.json", json.dumps(manifest))
    place(tmp_path / "out").save({}, RECORD)
    assert outside.exists()


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"name": "a web application"}, "not one of ltr's"),
        ({"format": 3, "command": "ltr experiment", "outputs": {}}, "later ltr"),
        ({"format": 1, "command": "ltr fuse", "outputs": {}}, "results of `ltr fuse`"),
    ],
)
def test_another_manifest_is_not_replaced(tmp_path, manifest, message):
    write_text(tmp_path / "runs/x/manifest.json", json.dumps(manifest))
    with pytest.raises(InputError, match=message):
        place(tmp_path).check()


def test_an_unreadable_manifest_removes_nothing_and_is_kept(tmp_path, earlier):
    (tmp_path / "runs/x/manifest.json").write_text("a")
    place(tmp_path).save({}, RECORD)
    assert contents(tmp_path) == earlier | {f"runs/x/replaced/{A_SHA256[:8]}-manifest.json": "a"}


def test_a_folder_for_drafts_is_removed_only_if_ltr_made_it(tmp_path):
    drafts = []
    with pytest.raises(FileNotFoundError):
        place(tmp_path).save({tmp_path / "runs/x/a.run": drafts.append}, RECORD)
    write_text(drafts[0], "mine")
    with pytest.raises(InputError, match="was not made by ltr"):
        place(tmp_path).save({}, RECORD)
    assert drafts[0].read_text() == "mine"


def test_a_full_disk_leaves_the_earlier_files_and_names_the_real_one(
    tmp_path, earlier, monkeypatch
):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    def last(path):
        monkeypatch.setattr(os, "fsync", full)
        write_text(path, "never")

    manifest = (tmp_path / "runs/x/manifest.json").read_text()
    new = files(tmp_path, {"qrels/x.qrels": "new"}) | {tmp_path / "runs/x/new.run": last}
    with pytest.raises(InputError, match=r"runs/x/new\.run: cannot be written: No space"):
        place(tmp_path).save(new, RECORD)
    assert contents(tmp_path) == earlier
    assert (tmp_path / "runs/x/manifest.json").read_text() == manifest


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_leaves_the_earlier_files_and_the_next_run_clears_up(tmp_path, earlier):
    new = files(tmp_path, {"qrels/x.qrels": "new", "runs/x/new.run": "new"})
    if not (child := os.fork()):
        try:
            dies = {tmp_path / "runs/x/z.run": lambda _: os.kill(os.getpid(), signal.SIGKILL)}
            place(tmp_path).save(new | dies, RECORD)
        finally:
            os._exit(1)
    assert os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGKILL
    assert {k: v for k, v in contents(tmp_path).items() if ".staged" not in k} == earlier
    place(tmp_path).save(new, RECORD)
    assert contents(tmp_path) == {"qrels/x.qrels": "new", "runs/x/new.run": "new"}


def test_a_second_run_waits_for_the_first(tmp_path):
    texts = {"qrels/x.qrels": "second", "runs/x/second.run": "second"}
    second = threading.Thread(target=place(tmp_path).save, args=(files(tmp_path, texts), RECORD))

    def slow(path):
        second.start()
        second.join(0.3)
        write_text(path, "first")

    first = files(tmp_path, {"qrels/x.qrels": "first"}) | {tmp_path / "runs/x/first.run": slow}
    place(tmp_path).save(first, RECORD)
    second.join()
    assert contents(tmp_path) == texts


def test_checking_refuses_what_is_in_the_way_and_makes_nothing(tmp_path):
    place(tmp_path / "new").check([tmp_path / "new/qrels/x.qrels"])
    assert not list(tmp_path.iterdir())
    (tmp_path / "qrels").touch()
    with pytest.raises(InputError, match="qrels: cannot be written"):
        place(tmp_path).check([tmp_path / "qrels/x.qrels"])
    Path(tmp_path, "runs/x/a.run").mkdir(parents=True)
    with pytest.raises(InputError, match="is a folder"):
        place(tmp_path).check([tmp_path / "runs/x/a.run"])
