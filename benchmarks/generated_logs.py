"""Generated search logs in which what each person would have liked is known.

A log has a make (its venues, its people's tastes and its old ranker) and a click model (how people
read a list). They test whether a method finds a planted truth, and say nothing about real people.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

CLICK_MODELS = ("position", "cascade", "browsing", "trust", "choice")
BOOKING_GAIN = 2
_START, _DAYS = np.datetime64("2026-01-05", "s"), 90


@dataclass(frozen=True)
class Market:
    """Every column of a log before its lists are ordered, with a row for each impression."""

    columns: dict[str, np.ndarray]
    utility: np.ndarray
    """The log-odds that the person likes the venue."""
    old_score: np.ndarray
    """What the old ranker sorts by, before its noise."""


def standard(values):
    return (values - values.mean()) / values.std()


def terraces(rng, search, venue, person):
    """Restaurants. The old ranker pushes promoted ones, which people like no better."""
    searches, venues, people = search.max() + 1, venue.max() + 1, person.max() + 1
    kinds = np.array(["pizza", "sushi", "thai", "grill", "vegan", "tapas", "cafe", "fish"])
    kind, stars = rng.integers(len(kinds), size=venues), rng.integers(2, 11, venues) / 2
    terrace, promoted = rng.random(venues) < 0.35, rng.random(venues) < 0.25
    level, charm = rng.normal(3.2, 0.4, venues), rng.normal(0, 0.4, venues)
    weather, party = rng.integers(3, size=searches), rng.integers(1, 7, searches)
    thrift = rng.random(people) < 0.4
    price = np.exp(level[venue] + rng.normal(0, 0.15, len(venue)))
    distance = rng.gamma(2, 1.0, len(venue))
    unrated = (rng.random(venues) < 0.1)[venue]
    utility = (
        0.45 * (stars[venue] - 3)
        + charm[venue]
        + rng.normal(0, 0.35, len(kinds))[kind[venue]]
        + terrace[venue] * np.array([1.2, 0, -0.8])[weather[search]]
        + 0.9 * (party[search] > 3) * np.isin(kind[venue], (0, 3))
        - (0.5 + 1.5 * thrift[person]) * (np.log(price) - 3.2)
        - 0.9 * np.log1p(distance)
    )
    columns = {
        "weather": np.array(["sun", "cloud", "rain"])[weather[search]],
        "party": party[search],
        "member": np.where(thrift[person], "no", "yes"),
        "cuisine": kinds[kind[venue]],
        "stars": np.where(unrated, np.nan, stars[venue]),
        "terrace": terrace[venue].astype(int),
        "promoted": promoted[venue].astype(int),
        "price": price.round(2),
        "distance": distance.round(2),
    }
    return Market(columns, utility - 0.8, 2 * promoted[venue] + 0.3 * stars[venue] - 0.2 * distance)


def tangle(rng, search, venue, person):
    """Tastes drawn at random: steps, bumps and products of twelve columns, some of no effect.

    The old ranker knows a part of the truth, some of which is in no column.
    """
    searches, venues = search.max() + 1, venue.max() + 1
    asked, offered = rng.normal(size=(3, searches))[:, search], rng.normal(size=(6, venues))
    x = np.vstack([offered[:, venue], rng.normal(size=(3, len(venue))), asked])
    shapes = (lambda v: v, lambda v: 1.6 * (v > 0.4), lambda v: 1.5 * np.abs(v), np.tanh)
    utility = sum(rng.normal() * shapes[rng.integers(4)](x[at]) for at in (0, 1, 2, 3, 6, 7))
    for _ in range(3):
        utility = utility + rng.normal() * x[rng.integers(8)] * (x[rng.integers(9, 12)] > 0)
    utility = 1.2 * standard(utility) + rng.normal(0, 0.3, venues)[venue]
    columns = {f"x{at}": column.round(3) for at, column in enumerate(x)}
    return Market(columns, utility - 1.8, 0.5 * standard(utility) + x[4] + 0.5 * x[0])


def hotels(rng, search, venue, person):
    """Hotels, chosen by price beside the others'. Few clicks, and much that no column holds."""
    searches, venues = search.max() + 1, venue.max() + 1
    stars, brand = rng.integers(1, 6, venues), rng.integers(30, size=venues)
    review = (3 + 0.25 * stars + rng.normal(0, 0.5, venues)).clip(1, 5).round(1)
    location, charm = rng.beta(2, 3, venues), rng.normal(0, 0.5, venues)
    children, nights = rng.random(searches) < 0.25, rng.geometric(0.4, searches)
    pool, deal = rng.random(venues) < 0.3, rng.random(len(venue)) < 0.2
    markup = 0.25 * (stars[venue] - 3) + rng.normal(0, 0.3, len(venue))
    price = np.exp(rng.normal(4.8, 0.6, searches)[search] + markup)
    margin = rng.gamma(4, 0.04, venues)
    utility = (
        0.3 * np.minimum(stars[venue], 4)
        + 0.6 * review[venue]
        + 2 * np.sqrt(location[venue])
        + rng.normal(0, 0.25, 30)[brand[venue]]
        + charm[venue]
        + 0.3 * deal
        + 1.0 * children[search] * pool[venue]
        - (1.0 + 0.15 * np.minimum(nights[search], 6)) * markup
    )
    columns = {
        "children": children[search].astype(int),
        "nights": nights[search],
        "stars": stars[venue],
        "review_score": review[venue],
        "location_score": np.where((rng.random(venues) < 0.2)[venue], np.nan, location[venue]),
        "brand": np.char.add("brand ", brand.astype(str))[venue],
        "pool": pool[venue].astype(int),
        "margin": margin[venue].round(3),
        "deal": deal.astype(int),
        "price": price.round(2),
    }
    columns["location_score"] = columns["location_score"].round(3)
    utility = utility - utility.mean() + rng.normal(0, 0.5, searches)[search] - 2.4
    return Market(columns, utility, 10 * margin[venue] + charm[venue] + 0.3 * stars[venue] + deal)


MAKES: dict[str, Callable[..., Market]] = {m.__name__: m for m in (terraces, tangle, hotels)}


def clicks_on(liked, model, rng):
    """Searches × positions: the clicks on lists whose venues are liked with these chances.

    position  A venue is seen with chance 1 / position.
    cascade   People read from the top, and stop at their first click.
    browsing  They go on with chance 0.9, or 0.4 after a click (a dynamic Bayesian network).
    trust     As `position` with a gentler curve, but the top gets clicks that it does not deserve.
    choice    Each person clicks one venue, in proportion to liked / √position.
    """
    position, draw = np.arange(1, liked.shape[1] + 1), rng.random(liked.shape)
    if model == "position":
        return draw < liked / position
    if model == "trust":
        return draw < (liked * 0.95 + (1 - liked) * 0.25 / position) / position**0.7
    if model == "choice":
        best = (np.log(liked / np.sqrt(position)) + rng.gumbel(size=liked.shape)).argmax(axis=1)
        return position == best[:, None] + 1
    attracted = draw < liked
    after_click, otherwise = {"cascade": (0, 1), "browsing": (0.4, 0.9)}[model]
    goes_on = rng.random(liked.shape) < np.where(attracted, after_click, otherwise)
    return attracted & (np.cumsum(~goes_on, axis=1) - ~goes_on == 0)


def generate_log(
    make="terraces",
    click_model="position",
    searches=10_000,
    *,
    seed=0,
    length=20,
    venues=600,
    noise=0.5,
    shuffled=0.0,
):
    """A flat log, and each row's true gain: what it would earn, on average, if it were seen.

    `noise` is the old ranker's, beside a score of deviation 1. `shuffled` is the share of the lists
    that are shown in random order.
    """
    rng = np.random.default_rng(seed)
    search = np.repeat(np.arange(searches), length)
    # Each list is a run through the venues with a stride of its own, so that none is in it twice.
    steps = rng.integers(1, venues // length + 1, (searches, length))
    venue = ((rng.integers(venues, size=(searches, 1)) + steps.cumsum(axis=1)) % venues).ravel()
    person = rng.integers(max(searches // 3, 1), size=searches)[search]
    market = MAKES[make](rng, search, venue, person)
    is_shuffled = (rng.random(searches) < shuffled)[search]
    score = np.where(is_shuffled, 0, standard(market.old_score))
    score = score + np.where(is_shuffled, 1, noise) * rng.normal(size=len(score))
    order = np.argsort(-score.reshape(searches, length), axis=1, kind="stable").ravel()
    rows = order + search * length
    liked, books = expit(market.utility[rows]), expit(0.5 * market.utility[rows] - 0.8)
    click = clicks_on(liked.reshape(searches, length), click_model, rng).ravel()
    booking = click & (rng.random(len(click)) < books)
    time = _START + np.sort(rng.integers(_DAYS * 86_400, size=searches))
    log = pd.DataFrame(
        {"search_id": search, "user_id": person, "time": time[search], "venue_id": venue[rows]}
        | {name: column[rows] for name, column in market.columns.items()}
        | {"position": np.tile(np.arange(1, length + 1), searches)}
        | ({"shuffled": is_shuffled.astype(int)} if shuffled else {})
        | {"click": click.astype(int), "booking": booking.astype(int)}
        | {"revenue": np.where(booking, rng.gamma(4, 20, len(click)).round(2), np.nan)}
    )
    return log, liked * (1 + (BOOKING_GAIN - 1) * books)


def true_ndcg(scores, truth, length, cutoff=5):
    """The mean nDCG by the true gains, for lists of one length. Ties go by chance."""
    scores, truth = np.reshape(scores, (-1, length)), np.reshape(truth, (-1, length))
    order = np.lexsort((np.random.default_rng(0).random(scores.shape), -scores))[:, :cutoff]
    discounts = 1 / np.log2(np.arange(cutoff) + 2)
    ideal = -np.sort(-truth)[:, :cutoff] @ discounts
    return float(np.mean(np.take_along_axis(truth, order, 1) @ discounts / ideal))
