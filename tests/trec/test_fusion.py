import random

import numpy as np
import pytest

from ltr.core.errors import InputError
from ltr.trec.fusion import FUSIONS, NORMALISATIONS, fuse_runs, run_features

RUNS = {"x": {"q": {"a": 10, "b": 6, "c": 2}}, "y": {"q": {"b": 3, "d": 1}, "r": {"a": 7}}}


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("combsum", {"b": 1.5, "a": 1, "c": 0, "d": 0}),
        ("combmnz", {"b": 3, "a": 1, "c": 0, "d": 0}),
        ("rrf", {"b": 1 / 62 + 1 / 61, "a": 1 / 61, "d": 1 / 62, "c": 1 / 63}),
        ("borda", {"b": 3 + 4, "a": 4 + 1.5, "d": 1 + 3, "c": 2 + 1.5}),
    ],
)
def test_formulas(method, expected):
    fused = fuse_runs(RUNS, method).to_pandas()
    assert fused["rank"].tolist() == [1, 2, 3, 4, 1]
    assert dict(fused[:4][["doc_id", "score"]].to_numpy()) == pytest.approx(expected, abs=1e-6)
    assert (np.diff(fused["score"][:4].astype(np.float32)) < 0).all()


@pytest.mark.parametrize(
    ("name", "scores", "alone"),
    [
        ("min-max", [1, 0.5, 0], 1),
        ("z-score", [1.5**0.5, 0, -(1.5**0.5)], 0),
        ("sum", [2 / 3, 1 / 3, 0], 1),
        ("max", [1, 0.6, 0.2], 1),
        ("rank", [1, 2 / 3, 1 / 3], 1),
        ("reciprocal-rank", [1 / 61, 1 / 62, 1 / 63], 1 / 61),
        ("none", [10, 6, 2], 7),
    ],
)
def test_normalisations(name, scores, alone):
    features = run_features(RUNS, name).to_pydict()
    assert features["doc_id"] == ["a", "b", "c", "d", "a"]
    assert features["x"] == pytest.approx([*scores, np.nan, np.nan], nan_ok=True)
    assert features["y"][-1] == pytest.approx(alone)


@pytest.mark.parametrize("name", NORMALISATIONS)
def test_negative_scores_keep_their_order(name):
    assert (np.diff(run_features({"x": {"q": {"a": -1, "b": -2, "c": -9}}}, name)["x"]) < 0).all()


@pytest.mark.parametrize("method", FUSIONS)
def test_input_order_changes_nothing(method):
    rng = random.Random(1)
    runs = {r: {q: {f"d{d}": rng.randrange(4) for d in range(9)} for q in "pq"} for r in "xyz"}

    def backwards(tree):
        return {k: backwards(tree[k]) for k in reversed(tree)} if isinstance(tree, dict) else tree

    assert fuse_runs(runs, method).equals(fuse_runs(backwards(runs), method))


def test_the_seed_and_not_the_id_breaks_ties():
    run = {"x": {"q": {f"d{n:02}": 1 for n in range(20)}}}
    first, second = (fuse_runs(run, "combsum", seed=s)["doc_id"].to_pylist() for s in (0, 1))
    assert first not in (second, sorted(first), sorted(first, reverse=True))


def test_refusals(tmp_path):
    with pytest.raises(InputError, match="z: shares no query"):
        fuse_runs(RUNS | {"z": {"other": {"a": 1}}})
    with pytest.raises(InputError, match="did you mean 'combmnz'"):
        fuse_runs(RUNS, "CombMZN")
    (path := tmp_path / "z.run").write_text("q Q0 a 1 0 t\nq Q0 b 2 -inf t\n")
    assert fuse_runs([path], "rrf")["doc_id"].to_pylist() == ["a", "b"]
    with pytest.raises(InputError, match="infinite score"):
        fuse_runs([path], "combsum")
