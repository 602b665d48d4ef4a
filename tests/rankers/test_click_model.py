"""The likelihood of clicks: its gradient, and what it makes of how people read."""

from dataclasses import replace

import numpy as np
import pytest

import ltr
from benchmarks.generated_logs import generate_log
from ltr.rankers.click_model import ClickModel


def model_of(click_model):
    log = generate_log("terraces", click_model, 500, length=6, venues=30)[0]
    data = ltr.open_study(ltr.make_dataset("log", impressions=log)).judged
    return data, ClickModel.of(data, 0)


@pytest.mark.parametrize("within_lists", [False, True])
def test_the_slopes_are_those_of_the_loss(within_lists):
    clicks = replace(model_of("position")[1], within_lists=within_lists)
    clicks = clicks.take(clicks.table.query < 4)
    scores = np.random.default_rng(0).normal(size=len(clicks.table))
    slopes, _ = clicks.slopes(scores, slice(None), clicks.table.sizes())
    steps = np.eye(len(scores)) / 1e7
    changes = np.array([clicks.loss(scores + step) for step in steps]) - clicks.loss(scores)
    assert changes * 1e7 * clicks.gain.sum() == pytest.approx(slopes, abs=1e-4)


def test_nobody_who_stops_at_a_click_has_seen_what_follows():
    data, clicks = model_of("cascade")
    first = np.full(500, 99)
    np.minimum.at(first, data.table.query[data.relevance > 0], data.position[data.relevance > 0])
    follows = (data.position > first[data.table.query])[clicks.rows]
    assert clicks.seen[follows].max() < 0.05 < 0.5 < np.median(clicks.seen[~follows])
    assert not clicks.within_lists


def test_a_log_of_only_clicked_lists_is_told():
    assert model_of("choice")[1].within_lists
