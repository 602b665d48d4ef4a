import numpy as np
import pytest

from ltr.core import cache
from ltr.core.cache import cached_arrays, fingerprint


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.setenv("LTR_CACHE", str(tmp_path))
    numbers = iter(range(9))
    return lambda key: cached_arrays(key, lambda: {"n": np.array(next(numbers))})["n"]


def test_work_is_done_once_for_each_key_and_version_of_the_code(work, monkeypatch):
    assert [work("a"), work("a"), work("b")] == [0, 0, 1]
    monkeypatch.setattr(cache, "code_version", lambda: "changed")
    assert work("a") == 2


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-30], lambda b: b"junk" + b[4:]])
def test_a_corrupt_entry_is_rebuilt(work, tmp_path, damage):
    work("a")
    (entry,) = tmp_path.rglob("*.npz")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [work("a"), work("a")] == [1, 1]


def test_an_unwritable_cache_costs_only_time(work, tmp_path):
    (tmp_path / "work").write_text("a file in the way")
    assert [work("a"), work("a")] == [0, 1]


def test_fingerprints_tell_shapes_types_and_boundaries_apart():
    zeros = np.zeros(4, np.int32)
    parts = [(zeros,), (zeros.reshape(2, 2),), (zeros.view(np.float32),), ("ab", "c"), ("a", "bc")]
    assert len({fingerprint(*part) for part in parts}) == len(parts)
