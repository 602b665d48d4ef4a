import errno
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr.core import files
from ltr.core.errors import InputError


@given(st.text("aé東 \r\n", max_size=40), st.integers(1, 9))
def test_lines_do_not_depend_on_where_blocks_end(tmp_path_factory, text, size):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK_BYTES", size)
        lines = list(files.iter_lines(path))
    assert lines == [(n, line) for n, line in enumerate(text.splitlines(), 1) if line.strip()]


def test_the_limit_holds_after_unpacking(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"0" * (2 << 20)))
    with pytest.raises(InputError, match="over the limit of 1 MB"):
        files.read_text(tmp_path / "a.gz", 1 << 20)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.txt: cannot be read: No such file"):
        files.read_text(tmp_path / "a.txt")


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    files.write_text(tmp_path / "a", "old")
    monkeypatch.setattr(files.os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        files.write_text(tmp_path / "a", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
