import diskcache
import numpy as np
import pytest

from ltr.core import cache
from ltr.core.cache import cached_arrays, fingerprint
from ltr.core.files import write_text


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.setenv("LTR_CACHE", str(tmp_path))
    numbers = iter(range(9))
    return lambda key: cached_arrays(key, lambda: {"n": np.array(next(numbers))})["n"]


def test_work_is_done_once_for_each_key_and_version_of_the_code(work, monkeypatch):
    assert [work("a"), work("a"), work("b")] == [0, 0, 1]
    monkeypatch.setattr(cache, "code_version", lambda: "changed")
    assert work("a") == 2


def test_any_flipped_bit_of_an_entry_is_noticed(work, tmp_path):
    work("a")
    with diskcache.Cache(tmp_path / "ltr-cache") as store:
        (key,) = store
        for number, place in enumerate([0, 31, 32, 40, 100, -1], 1):
            entry = bytearray(store[key])
            entry[place] ^= 1
            store[key] = bytes(entry)
            assert [work("a"), work("a")] == [number, number]


def test_a_damaged_index_is_rebuilt(work, tmp_path):
    (cache.own_cache_dir() / "cache.db").write_bytes(b"junk" * 2000)
    assert [work("a"), work("a")] == [0, 0]


def test_nothing_is_unpickled(work, tmp_path, monkeypatch):
    work("a")
    with diskcache.Cache(tmp_path / "ltr-cache") as store:
        store[next(iter(store))] = ["pickled"]
    loaded = []
    monkeypatch.setattr("pickle.load", loaded.append)
    assert (work("a"), loaded) == (1, [])


def test_an_unwritable_cache_costs_only_time(work, tmp_path):
    (tmp_path / "ltr-cache").write_text("a file in the way")
    assert [work("a"), work("a")] == [0, 1]


def test_a_full_disk_removes_only_the_caches_own_files(work, tmp_path, monkeypatch):
    def full(*args):
        raise OSError(28, "No space left on device")

    cache.remember({"large": bytes(100_000)})
    assert len([*tmp_path.rglob("*.val")]) == 1
    names = "work/thesis.tex", "work/cache.db", "ltr-cache/notes.txt", "ltr-cache/ab/cd/my.val"
    for name in names:
        write_text(tmp_path / name, "mine")
    monkeypatch.setattr(diskcache.Cache, "set", full)
    assert work("a") == 0
    left = {p.relative_to(tmp_path).as_posix() for p in tmp_path.rglob("*") if p.is_file()}
    assert left == {*names, "ltr-cache/.made-by-ltr"}


def test_a_folder_that_only_has_the_caches_name_is_left_alone(work, tmp_path, caplog):
    write_text(mine := tmp_path / "ltr-cache/cache.db", "mine")
    assert [work("a"), work("a")] == [0, 1]
    assert ([*mine.parent.iterdir()], mine.read_text()) == ([mine], "mine")
    assert caplog.text.count("was not made by ltr") == 1


def test_fingerprints_tell_shapes_types_and_boundaries_apart():
    zeros = np.zeros(4, np.int32)
    parts = [(zeros,), (zeros.reshape(2, 2),), (zeros.view(np.float32),), ("ab", "c"), ("a", "bc")]
    assert len({fingerprint(*part) for part in parts}) == len(parts)
