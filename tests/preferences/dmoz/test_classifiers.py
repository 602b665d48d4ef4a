from typing import get_args

import numpy as np
import pytest

from benchmarks.quality_interests import held_out, labelled_pages, scores
from ltr.preferences.dmoz.classifiers import CLASSIFIERS, PageClassifier
from ltr.preferences.dmoz.settings import Classifier
from ltr.text.terms import word_parts

TEXTS = ["jazz concert", "jazz piano", "jazz band", "goal league", "league cup", "league match"]
LABELS = np.array([0, 0, 0, 12, 12, 12])


def test_the_settings_offer_every_classifier():
    assert tuple(CLASSIFIERS) == get_args(Classifier)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_gives_seeded_distributions_over_all_13_classes(name):
    texts = ["a jazz night", "league table", "", "寿司"]
    first, second = (PageClassifier(name, TEXTS, LABELS, 3).classify(texts) for _ in range(2))
    assert first[:2].argmax(axis=1).tolist() == [0, 12]
    assert first[:, [0, 12]].sum(axis=1) == pytest.approx(1)
    assert np.array_equal(first, second)


def test_naive_bayes_by_hand():
    # Both classes have six words; with add-one smoothing, "jazz" is (3 + 1) against (0 + 1).
    assert PageClassifier("naive-bayes", TEXTS, LABELS).classify(["jazz"])[0, 0] == pytest.approx(
        0.8
    )


@pytest.mark.parametrize("rows", [[0, 3], [0, 1, 3], [0, 1, 2, 3]])
def test_calibration_copes_with_a_class_of_one_page(rows):
    classifier = PageClassifier("calibrated", [TEXTS[row] for row in rows], LABELS[rows])
    assert classifier.classify([TEXTS[0], TEXTS[3]]).argmax(axis=1).tolist() == [0, 12]


def test_word_parts():
    assert word_parts("Zoo!") == [" zo", "zoo", "oo ", " zoo", "zoo ", " zoo "]


def test_the_default_is_accurate_and_calibrated_on_real_pages(data):
    texts, labels = labelled_pages(data)
    found = scores(held_out("calibrated", texts, labels), labels)
    assert len(texts) == 2330
    assert found["accuracy"] >= 0.65
    assert found["mean confidence"] == pytest.approx(found["accuracy"], abs=0.05)
