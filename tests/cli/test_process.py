import json
import os
import subprocess
import sys


def test_results_are_utf8_whatever_the_locale(tmp_path):
    (tmp_path / "qrels").write_text("東京 0 a 1\n", "utf-8")
    (tmp_path / "mine").write_text("東京 Q0 a 1 1 x\n", "utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "ltr", "evaluate", "qrels", "mine", "--per-query", "--json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert "東京" in str(json.loads(done.stdout.decode()))
