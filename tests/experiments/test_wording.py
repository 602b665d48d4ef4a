"""The sentences of a result are true in every case, and the terminal's fit one screen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import ltr
from ltr.candidates.registry import GENERATORS
from ltr.core.tables.results import ResultSheet
from ltr.data.folders import write_dataset
from ltr.data.protocols.registry import PROTOCOLS
from ltr.data.protocols.settings import SplitSettings
from ltr.experiments.breakdowns import breakdowns
from ltr.experiments.fusion import FUSIONS, LEARNED
from ltr.experiments.leaderboard import Leaderboard
from ltr.experiments.misses import empty_tops, misses, wrong_guesses
from ltr.experiments.wording import findings, glossary, screen
from ltr.experiments.wording.phrases import told_apart
from ltr.experiments.wording.tasks import Task, task_of

GUESS = Task("the past", answer="the next venue", has_one_answer=True)


def board(measure="Acc@1", official=(), **hits):
    """Against the system `b`. A 1 is a request whose one answer is first, and a 0 second."""
    qrels = {str(query): {"1": 1, "0": 0} for query in range(len(hits["b"]))}
    runs = {
        name: {str(query): {"1": float(hit), "0": 0.5} for query, hit in enumerate(tops)}
        for name, tops in hits.items()
    }
    return Leaderboard(ltr.evaluate(qrels, runs, [measure]), "b", official)


def assert_one_screen(text):
    lines = text.splitlines()
    assert len(lines) <= 28, text
    assert max(map(len, lines)) <= 100, text


def test_a_significant_lead_in_full():
    # Nine differences of 1 and one of 0: the mean is 0.9, its error 0.1, and t(9) is 2.262.
    assert findings.finding(board(a="1111111110", b="0000000000"), GUESS, "10 people") == (
        "Given the past, `a` guesses the next venue right for 90% of 10 people, against 0% for the "
        "baseline, `b`. That lead is significant (Acc@1 +0.900, 95% interval +0.674 to +1.126, "
        "corrected p < 0.001)."
    )


@pytest.mark.parametrize(
    ("hits", "words"),
    [
        ({"a": "1111100000", "b": "0000011100"}, ["50% of 10 requests", "may be chance ("]),
        (
            {"a": "0000000000", "b": "1111111110"},
            [
                "no system beats the baseline, `b`. It guesses the next venue right for 90%",
                "0% for `a`. That lead is significant (Acc@1 +0.900, 95% interval +0.674 to",
            ],
        ),
        ({"a": "1000", "b": "1110", "c": "1100"}, ["50% for `c`, the best of the others."]),
        ({"a": "1100", "b": "1100"}, ["no system beats", "the same on every request"]),
        ({"a": "1100", "b": "0011"}, ["no system beats", "cancel out"]),
        ({"a": "1", "b": "0"}, ["100% of 1 request,", "too few people"]),
        ({"b": "1000"}, ["`b` guesses the next venue right for 25% of 4 requests. There is no"]),
        (  # p is 0.037, and twice that after Holm's correction
            {"a": "1111000000", "b": "0000000000", "c": "1000000000"},
            ["may be chance, given that 2 systems were tested"],
        ),
        (
            {"a": "1000", "b": "1110", "c": "1100", "official": ["b", "c"]},
            ["no system beats", "`a`, the best that is not official"],
        ),
        ({"a": "1000", "b": "1100", "c": "1110", "official": ["c"]}, ["only official runs beat"]),
    ],
)
def test_the_finding_claims_no_more_than_the_test_shows(hits, words):
    finding = findings.finding(board(**hits), GUESS)
    assert all(part in finding for part in words), finding


@pytest.mark.parametrize(
    ("measure", "task", "words"),
    [
        ("P@2", Task(), "`b` has 1.0 relevant venues in its top 2, on average over 4 requests."),
        ("P@1", Task(), "`b` puts a relevant venue first for 25% of 4 requests."),
        ("R@1", Task(), "`b` has 25% of the relevant venues in its top 1"),
        ("HR@2", GUESS, "`b` has the next venue in its top 2 for 100% of 4 requests."),
        ("RR", GUESS, "scores 0.625 out of 1 (MRR) at predicting the next venue, over 4 requests"),
        ("P(rel=2)@1", Task(), "`b` scores 0.000 (P(rel=2)@1) at ranking the relevant venues"),
    ],
)
def test_each_kind_of_measure_is_told_in_its_own_unit(measure, task, words):
    assert words in findings.finding(board(measure, b="1000"), task)


def test_standings_name_each_system_once():
    hits = {"a": "1" * 20, "b": "10" * 10, "c": "0" * 20, "d": "01" * 10, "e": "0" * 20}
    assert findings.standings(board(**hits)) == (
        "Beside the baseline, by Acc@1: `a` is significantly better; `d` is not significantly "
        "different; `c` and `e` are significantly worse."
    )
    assert not findings.standings(board(b="10"))


@given(st.lists(st.integers(0, 10_000), min_size=1, max_size=3))
def test_shares_that_differ_never_look_alike(counts):
    texts = told_apart([count / 10_000 for count in counts], 0, "%")
    assert len(set(texts)) == len(set(counts))
    for count, text in zip(counts, texts, strict=True):
        assert (float(text[:-1]) in (0, 100)) == (count in (0, 10_000))


@pytest.mark.parametrize(
    ("name", "split", "given"),
    [
        ("next-move", {}, "a person's past check-ins"),
        ("last-checkin", {}, "a person's past check-ins and the time"),
        ("next-checkin", {}, "a person's past check-ins and the time"),
        ("trajectories", {}, "a person's past check-ins"),
        ("trajectories", {"tell_time": True}, "a person's past check-ins and the time"),
        ("new-venues", {}, "some of the venues that a person has visited"),
        ("own-split", {}, "some of the venues that a person has visited"),
        ("out-of-town", {}, "a person's visits in other cities"),
        ("held-out-ratings", {}, "half of a person's ratings"),
        ("log", {}, "the venues that each list of a log showed"),
        ("given", {}, "a person's ratings, past visits and the context"),
    ],
)
def test_each_protocol_says_what_is_given(town, name, split, given):
    task = task_of(replace(town, protocol=PROTOCOLS[name](SplitSettings(**split))))
    assert task.given == given
    assert task.description.startswith("A request is ")


def test_all_our_generators_fusions_and_usual_measures_are_defined():
    assert {generator.name for generator in GENERATORS} <= glossary.GENERATORS.keys()
    assert {*FUSIONS, *LEARNED} == glossary.FUSION_METHODS.keys()
    usual = {measure for protocol in PROTOCOLS.values() for measure in protocol.measures}
    for measure in (*usual, "IPS-DCG@5", "map", "ndcg_cut_10", "ILD@10"):
        assert "defines it" not in glossary.definition(measure)
    assert "trec_eval defines it" in glossary.definition("binG")


def flags(**columns):
    return pd.DataFrame({name: [c == "1" for c in cells] for name, cells in columns.items()})


def test_the_failures_by_hand():
    guesses = flags(
        hit="1" * 12 + "0" * 4 + "1000", first_visit="0" * 16 + "1111", proposed="1" * 18 + "00"
    )
    assert wrong_guesses("a", guesses) == (
        "The first guess of `a` is right for 75% of 16 returns to a venue, and for 1 of 4 first "
        "visits (2 of which were never candidates)."
    )
    assert wrong_guesses("a", guesses[-1:]) == (
        "The first guess of `a` is right for none of 1 first visit to a venue (1 of which was "
        "never a candidate)."
    )
    lists = flags(hit="10000", answerable="11110", proposed="11000")
    assert empty_tops("a", lists, 5) == (
        "`a` has nothing relevant in its top 5 for 4 of 5 requests. Of those, 1 has nothing "
        "relevant to find and 2 have no relevant candidate."
    )
    assert empty_tops("a", lists[:1], 1) == "`a` has something relevant first for every request."


def test_returns_and_first_visits_are_counted_from_the_check_ins(town):
    settings = {"split": {"training_requests": 20}, "features": {"groups": ["distance"]}}
    settings |= {"candidates": {"generators": ["own"]}}
    experiment = ltr.run_experiment(town, "distance", protocol="trajectories", **settings)
    data = experiment.study.dataset
    asked = experiment.tested.qrels.merge(data.requests[["query_id", "user_id", "time"]])
    past = asked.merge(
        town.checkins, left_on=["user_id", "doc_id"], right_on=["user_id", "venue_id"]
    )
    returns = past.loc[past["time_y"] <= past["time_x"], "query_id"].nunique()
    new, sentence = len(asked) - returns, misses(experiment)
    assert f"of {returns} returns" in sentence
    assert f"none of {new} first visits ({new} of which were never candidates)" in sentence
    assert_one_screen(experiment.brief())
    assert experiment.discovery is None  # no candidate is new, and that is no error


def test_times_of_day_follow_the_day_and_the_weak_ones_are_named():
    leaderboard = board(a="11111" + "11000" + "00000", b="10000" * 3)
    times = np.repeat(["night", "morning", "afternoon"], 5)
    requests = pd.DataFrame({"query_id": list(map(str, range(15))), "time_of_day": times})
    (part,) = breakdowns(leaderboard, requests, [])
    assert list(part.parts) == ["morning", "afternoon", "night"]
    assert part.finding() == (
        "By time of day, the Acc@1 of `a` ranges from 0.000 for “afternoon” to 1.000 for “night”. "
        "It is below the baseline for “afternoon”."
    )


def test_a_system_that_wins_less_often_but_by_more_is_told_so():
    values = {"a": [1.0, 0.4, 0.4], "b": [0.0, 0.5, 0.5]}
    scores = {name: {"AP": np.array(each)} for name, each in values.items()}
    scored = replace(board(a="111", b="111").scored, scores=scores)
    assert findings.wins_and_losses(Leaderboard(scored, "b")) == (
        "Beside `b`, `a` is better on 1 request, worse on 2 and the same on 0. But its gains are "
        "the larger."
    )


def listed(text):
    """The first cell of each row of the first table."""
    rows = text.partition("--\n")[2].split("\n")
    return {row.split("  ")[0] for row in rows if "  " in row and row[0] not in " !"}


def test_the_screen_has_the_main_systems_and_the_unused_column(town, quick, tmp_path):
    write_dataset(town, tmp_path / "mine")
    ratings = pd.read_csv(file := tmp_path / "mine/ratings.csv")
    ratings.assign(mood="fine").to_csv(file, index=False)
    quick = {"rankers": quick["rankers"] | {"plugins": {"own": Ridge}}, "folds": 2}
    groups = ["similarity", "distance"]
    experiment = ltr.run_experiment(tmp_path / "mine", features={"groups": groups}, **quick)
    assert_one_screen(text := experiment.brief())
    assert text.startswith("Given a person's ratings")
    assert listed(text) > {"linear", "lambdamart", "ensemble", "pitt", "own"}
    assert experiment.baseline in listed(text)
    assert not listed(text) & {"random", "pitt-published"}
    assert "\n! Columns that no built-in feature uses: mood in ratings.csv.\n" in text
    assert "skipped" not in text
    assert f"all {len(experiment.outcomes)} systems" in text
    assert all(word in str(experiment) for word in ("pitt-published", "Systems skipped", "mood"))


def test_named_systems_are_all_shown_and_a_folder_of_runs_is_cut(ranking):
    data = ranking()
    pairs = data.features[["query_id", "doc_id"]]
    scores = {
        f"{k}-{'x' * 90}": data.features["good"] + k * data.features["noise"] for k in range(6)
    }
    runs = {name: pairs.assign(score=score) for name, score in scores.items()}
    text = ltr.run_experiment(data, ["random", "linear"], runs=runs).brief()
    assert_one_screen(text)
    assert {"random", "linear"} < listed(text)
    assert text.count("made elsewhere") == 2  # and the best is the baseline


def test_a_long_warning_keeps_its_remedy():
    warning = f"Hidden: {', '.join(['a_column'] * 80)}. If they are older, use --known-before."
    lines = screen.laid_out([], [warning], "").splitlines()
    assert len(lines) == 3
    assert " ".join(map(str.strip, lines)).endswith("… If they are older, use --known-before.")


def test_many_datasets_fit_one_screen(ranking):
    data = ranking(6, 4)
    datasets = [replace(data, name=f"a-name-of-some-length-{k}") for k in range(5)]
    text = ltr.run_experiments(datasets, "linear", baseline="random", folds=2).brief()
    assert_one_screen(text)
    assert "length-4" in text.split("\n\n")[0]
    assert "more column" in text


@given(st.lists(st.integers(1, 120), max_size=12), st.integers(1, 25), st.integers(1, 150))
def test_any_table_and_warnings_fit(lengths, columns, width):
    rows = [{"name": "n" * width} | {f"measure {k}": 0.5 for k in range(columns)}] * 17
    warnings = ["word " * length for length in lengths]
    text = screen.laid_out(
        [["It"], screen.table(ResultSheet("Title", rows)), ["is"]], warnings, "The end."
    )
    assert_one_screen(text)
    shown = text.count("! word")
    assert shown == len(warnings) or f"! And {len(warnings) - shown} more warning" in text
