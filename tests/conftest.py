import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from ltr.cli import main

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

# Only tests that ask for the `data` fixture see the real data.
REAL_DATA = os.environ.get("LTR_DATA") and Path(os.environ["LTR_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("LTR_DATA", raising=False)
        yield


@pytest.fixture(scope="session")
def data():
    if not REAL_DATA:
        pytest.skip("needs the real data: set LTR_DATA")
    return REAL_DATA


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run `ltr` in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*args, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        assert (stop.value.code or 0) == status, err
        return SimpleNamespace(out=out, err=err)

    return run
