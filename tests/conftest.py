import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import ltr
from ltr.cli import main

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

# Only tests that ask for the `data` fixture see the real data.
REAL_DATA = os.environ.get("LTR_DATA") and Path(os.environ["LTR_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("LTR_EMBEDDINGS", "none")
        patch.delenv("LTR_DATA", raising=False)
        yield


@pytest.fixture(scope="session")
def data():
    if not REAL_DATA:
        pytest.skip("needs the real data: set LTR_DATA")
    return REAL_DATA


@pytest.fixture
def minilm(monkeypatch):
    """The real embedding model, which is fetched if need be. Other tests go without any."""
    from ltr.text.embeddings import find_embedder, why_no_embedder

    monkeypatch.delenv("LTR_EMBEDDINGS")
    if (why := why_no_embedder()) and not os.environ.get("CI"):
        pytest.skip(why)
    return find_embedder()


@pytest.fixture(scope="module")
def toy_embeddings(tmp_path_factory):
    """A stand-in for a model, in which each word has a seeded random vector."""
    from ltr.text import embeddings

    def vector(word):
        return np.random.default_rng([*word.encode()]).normal(size=32)

    def embed(texts):
        return np.array([sum(map(vector, text.lower().split() or ["-"])) for text in texts])

    (folder := tmp_path_factory.mktemp("toy")).joinpath("weights.txt").write_text("toy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_EMBEDDINGS", str(folder))
        patch.setattr(embeddings, "_load", lambda name, folder: embed)
        yield folder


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


@pytest.fixture(scope="session")
def town():
    """A small generated city that has every kind of input."""
    from ltr.data.demo import generate_city

    return generate_city(people=15, venues=120, weeks=3)


@pytest.fixture(scope="session")
def quick():
    """Settings that keep LambdaMART short."""
    return {"rankers": {"lambdamart": {"trees": 10}}}


@pytest.fixture(scope="session")
def town_study(town, quick):
    return ltr.open_study(town, **quick)


@pytest.fixture
def ranking():
    """A dataset of ready-made features in which `good` decides the grade and `noise` nothing."""

    def make(queries=20, size=10, grades=(0, 1), **columns):
        rng = np.random.default_rng(0)
        rows = np.arange(queries * size)
        frame = pd.DataFrame({"query_id": rows // size, "doc_id": rows % size}).astype(str)
        frame = frame.assign(good=rng.normal(size=len(rows)), noise=rng.normal(size=len(rows)))
        level = pd.qcut(frame["good"], len(grades), labels=False)
        qrels = frame[["query_id", "doc_id"]].assign(relevance=np.array(grades)[level])
        return ltr.make_dataset("generated", features=frame.assign(**columns), qrels=qrels)

    return make
