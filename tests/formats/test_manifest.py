import hashlib
import json
from pathlib import Path

from ltr.data.folders import write_dataset

RELEASED = Path(__file__).with_name("manifest-1.json").read_text()
"""Of `ltr experiment demo -s distance --groups distance`, by 0.1.0."""


def test_a_released_manifest_keeps_another_dataset_out(cli, ranking):
    Path("runs/demo").mkdir(parents=True)
    Path("runs/demo/manifest.json").write_text(RELEASED)
    write_dataset(ranking(), "mine/demo")
    assert "runs/mine-demo/report.html" in cli("experiment", "mine/demo", "-s", "random").err
    assert Path("runs/demo/manifest.json").read_text() == RELEASED


def test_a_released_manifest_is_renewed_with_its_files(cli):
    manifest = json.loads(RELEASED)
    manifest["outputs"]["runs/demo/distance.run"] = hashlib.sha256(b"old").hexdigest()
    Path("runs/demo").mkdir(parents=True)
    Path("runs/demo/manifest.json").write_text(json.dumps(manifest))
    Path("runs/demo/distance.run").write_text("old")
    cli("experiment", "demo", "-s", "random", "--groups", "distance")
    renewed = json.loads(Path("runs/demo/manifest.json").read_text())
    assert (renewed["format"], renewed["origin"]) == (2, "demo")
    assert not Path("runs/demo/distance.run").exists()
