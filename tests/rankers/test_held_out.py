"""What the learners choose on held-out training requests: the trees' number, and the shares."""

from dataclasses import replace

import numpy as np
import pytest

import ltr
from ltr.rankers import held_out
from ltr.rankers.ensemble import best_shares
from ltr.rankers.formulas import FormulaRanker
from ltr.rankers.held_out import held_out_parts
from ltr.rankers.settings import RankerSettings
from ltr.rankers.trainer import Trainer


def labelled(data):
    return ltr.open_study(data).judged


def test_thirds_cover_the_requests_and_keep_a_person_together(ranking):
    data = labelled(ranking(90))
    data = replace(data, requests=data.requests.assign(user_id=(np.arange(90) // 2).astype(str)))
    parts = np.array(held_out_parts(data, 0))
    assert parts.sum(axis=1).tolist() == [30, 30, 30]
    assert (parts.sum(axis=0) == 1).all()
    assert (parts[:, ::2] == parts[:, 1::2]).all()


def test_the_parts_follow_the_size_of_the_data(ranking, monkeypatch):
    assert held_out_parts(labelled(ranking(29)), 0) == []
    alone = labelled(ranking(30))
    alone = replace(alone, requests=alone.requests.assign(user_id="one"))
    assert [part.sum() for part in held_out_parts(alone, 0)] == [10, 10, 10]
    monkeypatch.setattr(held_out, "MANY_REQUESTS", 50)
    assert [part.sum() for part in held_out_parts(labelled(ranking(50)), 0)] == [5]


def test_trees_stop_sooner_where_there_is_less_to_learn(ranking):
    def trees(data):
        return Trainer().fit("lambdamart", data).booster.num_trees()

    data = labelled(ranking(60, 20, a=lambda f: f["good"].sample(frac=1, random_state=1).values))
    good, noise, other = data.table.values.T
    step = replace(data, relevance=(good > 0).astype(float))
    slope = replace(data, relevance=np.digitize(good + noise + other, [-1, 0, 1, 2]).astype(float))
    assert trees(step) < trees(slope) < 3000


@pytest.mark.parametrize(("system", "join"), [("lambdamart", np.sum), ("network", np.mean)])
def test_a_part_owes_nothing_to_the_grades_that_it_holds_out(ranking, system, join):
    data = labelled(ranking(30))
    ranker, table = Trainer().fit(system, data), data.table
    scores = [part.score(table) for part in ranker.parts()]
    np.testing.assert_allclose(ranker.score(table), join(scores, axis=0), atol=1e-5)

    held = held_out_parts(data, 0)[0][table.query]
    flipped = replace(data, relevance=np.where(held, 1 - data.relevance, data.relevance))
    again = Trainer().fit(system, flipped).parts()[0]
    if system == "lambdamart":  # only their number may differ
        first, second = (
            each.booster.predict(table.values, num_iteration=20)
            for each in (ranker.parts()[0], again)
        )
        np.testing.assert_array_equal(first, second)
        np.testing.assert_array_equal(ranker.score(table), ranker.booster.predict(table.values))
    else:
        np.testing.assert_allclose(scores[0], again.score(table), atol=1e-12)


def test_a_clear_winner_gets_the_share_and_equals_get_alike(ranking):
    data = labelled(ranking(30))
    parts = held_out_parts(data, 0)
    good, noise = ([FormulaRanker({name: 1.0})] * 3 for name in ("good", "noise"))
    assert best_shares(data, parts, [noise, good], 0) == [0, pytest.approx(1)]
    assert best_shares(data, parts, [good, good], 0) == pytest.approx([0.5, 0.5])


def test_the_ensemble_leaves_out_a_line_that_cannot_see_a_bend(ranking):
    def either_way(frame):
        return np.exp(frame["good"]) * np.sign(frame["noise"])

    data = labelled(ranking(45, good=either_way, other=lambda frame: frame["noise"].abs()))
    ensemble = Trainer().fit("ensemble", data.select(["good", "other"]))
    assert "linear" not in [member.kind for member, _ in ensemble.members]
    assert data.measurer(0)(ensemble.score(data.table)).mean() > 0.97


@pytest.mark.parametrize(("rate", "trees"), [(None, 30), (0.05, 120), (1.0, 6)])
def test_with_nothing_held_out_smaller_steps_get_more_trees(ranking, rate, trees):
    trainer = Trainer(RankerSettings(lambdamart={"learning_rate": rate}))
    grown = trainer.fit("lambdamart", labelled(ranking(29))).booster.num_trees()
    assert 0.9 * trees < grown <= trees  # LightGBM drops a tree that finds no split
