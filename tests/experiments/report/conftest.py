from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from bs4 import BeautifulSoup

import ltr

MARKUP = "<b>$x^$ & 東京</b>"
VENUE = '=<img src="x"></script> مقهى "№1"'


@pytest.fixture(scope="session")
def saved(town, quick, tmp_path_factory):
    """A generated city in which a context column, its values and the venues' names need care."""
    seasons = np.where(np.arange(len(town.requests)) % 2, MARKUP, "$a$")
    dataset = replace(
        town,
        venues=town.venues.assign(name=VENUE + town.venues["name"]),
        requests=town.requests.assign(**{"../<i>": seasons}),
    )
    out = tmp_path_factory.mktemp("report")
    features = {"groups": ["distance", "rating", "popularity"]}
    systems = ["random", "distance", "popularity", "blend", "linear", "lambdamart", "ensemble"]
    experiment = ltr.save_experiment(
        dataset, out, systems=systems, folds=2, features=features, **quick
    )
    folder = out / "runs" / town.name
    page = BeautifulSoup((folder / "report.html").read_text(), "lxml")
    return SimpleNamespace(
        experiment=experiment, folder=folder, page=page, markup=MARKUP, venue=VENUE
    )
