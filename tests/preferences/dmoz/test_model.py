import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ltr.core.errors import InputError
from ltr.preferences.dmoz.classifiers import PageClassifier
from ltr.preferences.dmoz.model import (
    CLASSES,
    PAPER,
    InterestModel,
    InterestSettings,
    interestingness,
)


def shares(row):
    return {name: round(float(p), 4) for name, p in zip(CLASSES, row, strict=True) if p}


def test_equation_8_averages_the_top_documents(sharp):
    both, jazz = sharp.titles(["jazz tennis", "JAZZ!"]).distributions
    assert shares(both) == {"Arts": 0.6667, "Sports": 0.3333}
    assert shares(jazz) == {"Arts": 1}
    rarer_word = sharp.but(documents=1).titles(["jazz tennis"]).distributions[0]
    assert shares(rarer_word) == {"Sports": 1}
    assert sharp.settings.documents == 10


def test_an_unlabelled_page_is_classified_and_retrieved(sharp):
    assert shares(sharp.titles(["tickets"]).distributions[0]) == {"Sports": 1}


def test_the_prior_is_positive_for_classes_that_the_corpus_lacks(sharp):
    expected = dict.fromkeys(CLASSES, 1) | {"Arts": 4, "Sports": 5, "News": 3}
    assert sharp.prior * 22 == pytest.approx(list(expected.values()))


def test_equation_9_by_hand():
    prior, likes = np.array([0.25, 0.75]), np.array([[1, 0], [0.5, 0.5]])
    venues = np.array([[0.8, 0.2], prior])
    per_like = [0.8 / 0.25, 0.4 / 0.25 + 0.1 / 0.75]
    found = interestingness(likes.mean(axis=0), venues, prior)
    assert found == pytest.approx([np.mean(per_like), 1])


def test_a_page_must_match_the_name_and_not_just_the_city(sharp):
    venues = pd.DataFrame({"name": ["Jazz", "Quux", "Boston Jazz", "Boston"], "city": "Boston"})
    found = sharp.venues(venues)
    assert found.bases.tolist() == [0, 2, 0, 2]
    assert shares(found.distributions[0]) == shares(found.distributions[2]) == {"Arts": 1}


def test_the_city_chooses_among_the_names_matches(sharp):
    venues = pd.DataFrame({"name": "Tennis Newspaper", "city": ["Boston", None]})
    found = sharp.but(documents=1).venues(venues).distributions
    assert [shares(row) for row in found] == [{"News": 1}, {"Sports": 1}]


def test_fall_backs_and_their_coverage(sharp):
    venues = pd.DataFrame(
        {
            "name": ["Jazz Spot", "Quux", None, 1849],
            "categories": ["Stadium", "Stadium|establishment", None, None],
            "description": [None, None, "A piano.", None],
        },
        index=[7, 7, 3, 1],
    )
    found = sharp.venues(venues)
    assert list(map(shares, found.distributions[:3])) == [{"Arts": 1}, {"Sports": 1}, {"Arts": 1}]
    assert found.distributions[3] == pytest.approx(sharp.prior)
    assert found.coverage() == {"name": 0.25, "details": 0.5, "prior": 0.25}


def test_nothing_in_gives_nothing_out(sharp):
    assert sharp.titles([]).distributions.shape == (0, 13)
    assert sharp.venues(pd.DataFrame({"name": []})).coverage()["name"] == 0


@pytest.mark.parametrize("retrieval", ["bm25", "dph", "lm"])
def test_a_venue_does_not_depend_on_its_neighbours(bundled, retrieval):
    random = np.random.default_rng(0)
    words = "art park club bar store music new york quux museum center hall".split()  # noqa: SIM905
    venues = pd.DataFrame(
        {
            "name": [" ".join(random.choice(words, random.integers(4))) for _ in range(60)],
            "city": random.choice(["New York", "Park City", "Oslo", None], 60),
            "categories": random.choice(["Zoo", "Pub|Cafe", None], 60),
        }
    ).astype({"city": "category"})
    model = bundled.but(retrieval=retrieval, documents=3)
    together = model.venues(venues).distributions
    alone = [model.venues(venues[row : row + 1]).distributions[0] for row in range(20)]
    assert np.array_equal(together[:20], alone)
    assert np.array_equal(together[::-1], model.venues(venues[::-1]).distributions)
    assert together.sum(axis=1) == pytest.approx(1)


def test_the_papers_choice_can_be_set(bundled):
    settings = bundled.but(**PAPER).settings
    assert (settings.retrieval, settings.documents, settings.classifier) == (
        "lm",
        40,
        "decision-tree",
    )
    with pytest.raises(InputError, match="classifier"):
        InterestSettings(classifier="j48")


def test_pages_are_classified_once_and_again_when_they_change(pages, tmp_path, monkeypatch):
    calls, classify = [], PageClassifier.classify
    monkeypatch.setattr(PageClassifier, "classify", lambda *a: calls.append(1) or classify(*a))
    path = tmp_path / "pages.csv"
    settings = InterestSettings(corpus=str(path), classifier="naive-bayes")
    for extra, expected in (("kayak", 1), ("kayak", 1), ("canoe", 2)):
        path.write_text(f"{pages.read_text()}x,Recreation,{extra}\n")
        assert InterestModel(settings).titles([extra]).coverage()["name"] == 1
        assert len(calls) == expected


def test_a_warm_start_does_not_import_scikit_learn():
    code = """import sys
from ltr.preferences.dmoz.model import InterestModel, InterestSettings
InterestModel(InterestSettings(corpus="bundled")).titles(["jazz"])
print("sklearn" in sys.modules)"""
    InterestModel(InterestSettings(corpus="bundled"))
    runs = (subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2))
    assert "False\n" in runs  # the second, if ltr's source has changed since this process began


def test_a_model_can_be_sent_to_a_worker(sharp):
    sent = pickle.loads(pickle.dumps(sharp))
    assert shares(sent.titles(["jazz"]).distributions[0]) == {"Arts": 1}
