"""The position curve and the rates, against planted truths and hand calculation."""

import numpy as np
import pandas as pd
import pytest

from ltr.history.click_rates import History, fit_rates
from ltr.history.position_bias import Shown, estimate_curve

LISTS, LENGTH = 3000, 6
POSITION = np.tile(np.arange(1, LENGTH + 1), LISTS)


def curve_of(noise, hidden=0.0, shuffled=0.0, venues=60):
    """Good venues lead, so raw clicks fall faster than the true 1 / position."""
    rng = np.random.default_rng(0)
    venue = np.argsort(rng.random((LISTS, venues)))[:, :LENGTH]
    quality = np.linspace(-1, 1, venues)[venue] + hidden * rng.normal(size=venue.shape)
    is_shuffled = rng.random((LISTS, 1)) < shuffled
    order = np.argsort(-quality + np.where(is_shuffled, 1e3, noise) * rng.normal(size=venue.shape))
    venue, quality = (np.take_along_axis(each, order, 1).ravel() for each in (venue, quality))
    click = rng.random(len(venue)) < 1 / (1 + np.exp(0.5 - 1.5 * quality)) / POSITION
    request = np.repeat(np.arange(LISTS), LENGTH)
    shown = Shown(request, venue, POSITION, click, is_shuffled.ravel()[request])
    return estimate_curve(shown, lambda rows: np.empty((len(rows), 0)), [])


def test_venues_that_change_places_show_the_curve():
    curve, at = curve_of(noise=0.5), np.array([2, 4, 6])
    assert curve.source == "sorted"
    assert (np.abs(np.log(curve.seen(at) * at)) < 2.5 * curve.errors(at)).all()
    assert curve.errors(at).max() < 0.2


def test_shuffled_lists_overrule_an_old_ranker_that_knew_more():
    at = np.array([5])
    assert curve_of(0.1, hidden=1).seen(at) < 0.1
    fair = curve_of(0.1, hidden=1, shuffled=0.4)
    assert fair.source == "shuffled"
    assert fair.seen(at) == pytest.approx(0.2, rel=0.2)


def test_venues_that_never_move_show_nothing():
    curve = curve_of(noise=0, venues=LENGTH)
    assert not curve.is_known
    assert (curve.seen(POSITION) == 1).all()


def rates_of(clicks):
    """Ann sees a and b on days 0 and 2, and Bo on day 1. `a` is always first."""
    history = History(
        np.repeat([0, 1, 2], 2),
        np.tile([0, 1], 3),
        np.tile([1, 0.25], 3),
        {"click": np.array(clicks, float)},
        np.arange(3) * 86_400.0,
        pd.Series(["ann", "bo", "ann"]),
        pd.Series(["a", "b"]),
    )
    return fit_rates(history)


def test_a_rate_counts_clicks_per_time_seen_in_the_strict_past():
    rates = rates_of([1, 1, 0, 0, 1, 0])
    # The mean is 3 clicks in 3.75 sightings. The venues differ by chance, so it weighs 200 clicks.
    expected = [200 / 250, 200 / 250, 201 / 251, 201 / 250.25, 201 / 252, 201 / 250.5]
    assert rates.at_the_time["venue_click_rate"] == pytest.approx(expected)
    assert rates.at_the_time["person_venue_clicks"].tolist() == [0, 0, 0, 0, 1, 1]
    end = rates.at_end
    later = end.features(end.people.rows(["ann", "ann", "cy"]), end.venues.rows(["a", "z", "a"]))
    assert later["venue_click_rate"] == pytest.approx([202 / 253, 0.8, 202 / 253], rel=1e-4)
    assert later["person_venue_clicks"].tolist() == [2, 0, 0]
