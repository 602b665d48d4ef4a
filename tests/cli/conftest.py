import shlex
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from ltr.data.folders import write_dataset


@pytest.fixture
def small(cli, ranking):
    """An experiment file in the working folder, for the `ranking` data in the folder `mine`."""
    write_dataset(ranking(grades=(0, 0, 0, 1, 2)), "mine")
    Path("small.toml").write_text('dataset = "mine"\nfolds = 2\nrankers.lambdamart.trees = 10\n')
    return "small.toml"


@pytest.fixture
def tree():
    """The bytes of each file under a folder."""

    def read(folder):
        files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    return read


@pytest.fixture
def reproduce(cli):
    """Do what a report's last section says, with further arguments."""

    def run(report, *more):
        page = BeautifulSoup(Path(report).read_text(), "lxml")
        *settings, command = page.select("#reproduce pre")
        for block in settings:
            Path(block.find_previous("code").text).write_text(block.text)
        command = command.text
        return cli(*shlex.split(command)[1:], *more)

    return run
