import csv
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import ltr
from ltr.core.drawing import FONT_SIZE, WIDTH, panel, styled
from ltr.experiments.report.features import coverage
from ltr.features.registry import GROUPS


def table(folder, name):
    return list(csv.DictReader((folder / "tables" / f"{name}.csv").read_text().splitlines()))


def test_a_small_experiment_has_every_section_unasked(saved):
    page = saved.page
    assert [h.text for h in page("h2")] == [
        *("The task", "Systems", "Where it fails", "Significance", "Candidates", "Cold start"),
        *("By context", "Best and worst", "Look up a request", "Quick ablation", "Weights"),
        *(
            "Interactions",
            "Main effects",
            "Learning curve",
            "Features",
            "Notes and limits",
            "Reproduce",
        ),
    ]
    assert "generated" in page.select_one(".warning").text
    ids = [element["id"] for element in page.select("[id]")]
    assert len(ids) == len(set(ids))


def test_each_section_opens_in_words_and_each_name_is_defined(saved):
    page, experiment = saved.page, saved.experiment
    assert page.select_one(".finding").text.startswith("Given a person's ratings")
    for section in page.select("section:not(#reproduce)"):
        assert section.h2.find_next_sibling().name in ("p", "ul"), section["id"]
    task = page.select_one("#the-task").text
    assert all(f"{name} is " in task for name in ("P@5", "nDCG@5", "MRR"))
    generators = [*experiment.study.lists.parts, "all"]
    for section, names in (("systems", experiment.outcomes), ("candidates", generators)):
        rows = page.select_one(f"#{section} tbody")("tr")
        assert [row.td.text for row in rows if len(row("td")[-1].text) > 9] == list(names)
    prose = " ".join(each.text for each in page.select("main p, main li, th, figcaption"))
    assert not re.search("judged quer|question|judged@|by it alone", prose)
    assert "5% or more" in page.select_one("#weights figcaption").text
    assert "judged@5" in table(saved.folder, "systems")[0]
    assert "by it alone" in table(saved.folder, "recall")[0]


def test_the_quick_ablation_is_the_first_repeat_of_the_whole_one(saved):
    assert "--repeats 1 gives these" in saved.page.select_one("#quick-ablation").text
    quick = [row for row in table(saved.folder, "ablation-without") if row["system"] == "linear"]
    whole = ltr.ablate(saved.experiment, "linear", repeats=1).frame.query("mode == 'without'")
    scores = [saved.experiment.evaluation.mean("linear", "P@5"), *whole["value"]]
    assert [float(row["P@5"]) for row in quick] == pytest.approx(scores)


def test_users_text_stays_text(saved):
    folder, page = saved.folder, saved.page
    assert not page.select("img, article b, svg b")
    assert len(page("script")) == 2
    assert saved.venue in page.select_one("article").text
    labels = [t.text for t in ElementTree.parse(folder / "figures/contexts.svg").iter()]
    assert any(text and text.startswith(saved.markup) for text in labels)
    assert table(folder, "best")[0]["venue"].startswith("'=<img")
    assert r"\textless{}b\textgreater{}\$x" in (folder / "tables/by-i.tex").read_text()


def test_the_best_and_worst_requests_show_the_runs_own_top(saved):
    experiment, folder, page = saved.experiment, saved.folder, saved.page
    leader = page.select_one(".finding code").text
    run, qrels = experiment.runs[leader], experiment.tested.qrels
    names = experiment.study.dataset.venues.set_index("venue_id")["name"]
    relevant = set(map(tuple, qrels.loc[qrels["relevance"] > 0, ["query_id", "doc_id"]].to_numpy()))
    best, worst = table(folder, "best"), table(folder, "worst")
    assert float(best[0]["P@5"]) == experiment.evaluation.values(leader, "P@5").max()
    assert float(worst[0]["P@5"]) < float(best[0]["P@5"])
    for rows in (best, worst):
        query = rows[0]["query_id"]
        top = run.loc[run["query_id"] == query, "doc_id"][:5].tolist()
        assert [row["venue"].lstrip("'") for row in rows[:5]] == names[top].tolist()
        assert float(rows[0]["P@5"]) == sum((query, doc) in relevant for doc in top) / 5


def test_the_differences_agree_with_the_paired_test(saved):
    folder, page = saved.folder, saved.page
    leader = page.select_one(".finding code").text
    gains = np.array([float(row["Δ"]) for row in table(folder, "differences")])
    test = next(row for row in table(folder, "significance") if row["system"] == leader)
    assert gains.mean() == pytest.approx(float(test["Δ"]))
    assert f"better on {test['wins']}" in page.select_one("#significance").text


def test_coverage_by_hand(ranking):
    half = [1, 3, np.nan, np.nan, 7, np.nan, np.nan, 7]
    study = ltr.open_study(ranking(queries=2, size=4, half=half, never=np.nan))
    rows = pd.DataFrame(coverage(study, study.table).rows).set_index("feature")
    assert rows.loc["half"].tolist() == [0.5, 0.5, 1, 5, 7]
    assert rows.loc["never", ["known", "varies"]].tolist() == [0, 0]


def test_a_study_that_the_data_does_not_allow_is_explained(ranking, quick, tmp_path):
    dataset = ranking()
    dataset = replace(dataset, features=dataset.features.drop(columns="noise"))
    ltr.save_experiment(dataset, tmp_path, folds=2, **quick)
    html = (tmp_path / "runs/generated/report.html").read_text()
    assert "Not computed: an ablation needs two groups" in html
    assert "made in Python" in html


def test_past_the_limit_the_studies_must_be_asked_for(ranking, quick, tmp_path, monkeypatch):
    monkeypatch.setattr("ltr.experiments.report.contents.MAX_STUDY_CANDIDATES", 199)
    report = tmp_path / "runs/generated/report.html"
    experiment = ltr.save_experiment(ranking(), tmp_path, folds=2, **quick)
    assert "at most 199 candidates" in report.read_text()
    assert "No interaction of two features was found" in report.read_text()
    experiment.save(tmp_path, studies=True)
    assert 'id="weights"' in report.read_text()


@pytest.mark.parametrize("kind", ["svg", "pdf"])
def test_a_figure_ignores_the_clock_and_the_users_own_style(kind, monkeypatch):
    import matplotlib

    @styled
    def draw():
        return panel(["$a^$\x00", "b" * 500], "title")[0]

    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    first = draw().render(kind)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000")
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        assert draw().render(kind) == first


def test_every_label_has_seven_points_in_a_column_of_acms(saved):
    assert FONT_SIZE * 241 / (72 * WIDTH) > 7
    figures = list((saved.folder / "figures").iterdir())
    assert len(figures) > 10
    for figure in figures:
        svg = figure.read_text()
        width = float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
        sizes = [float(size) for size in re.findall(r"font(?:-size)?: (?:700 )?([\d.]+)px", svg)]
        assert min(sizes) * 241 / width > 7, figure.name


def test_the_papers_table_has_bold_marks_and_the_tests_name(saved):
    leaderboard, rows = saved.experiment.leaderboard, table(saved.folder, "main")
    assert [row["system"] for row in rows if row["P@5 bold"] == "True"][-1] == leaderboard.best
    marked = {row["system"] for row in rows if row["P@5 mark"]}
    assert marked == {
        test["system"] for test in leaderboard.tests.rows if test["corrected p"] < 0.05
    }
    latex = (saved.folder / "tables/main.tex").read_text()
    assert all(word in latex for word in (r"\textbf", r"\downarrow", "t-test", "Holm", "MRR"))


def test_every_feature_in_the_report_has_its_meaning(saved):
    meanings = {row["feature"]: row["meaning"] for row in table(saved.folder, "features")}
    assert tuple(meanings) == saved.experiment.tested.table.names
    assert meanings["distance_km"] == "the distance from the person, in km"


@pytest.mark.parametrize("group", GROUPS)
def test_each_of_our_features_has_a_meaning(group):
    assert set(group.meanings) == set(group.features)


def test_the_baseline_is_marked_when_it_is_the_best(ranking, tmp_path):
    ltr.save_experiment(ranking(), tmp_path, systems=["random", "linear"], baseline="linear")
    page = BeautifulSoup((tmp_path / "runs/generated/report.html").read_text(), "lxml")
    assert [row.td.text for row in page.select("#systems .marked")] == ["linear"]
    assert page.select_one(".finding").text.count("no system beats the baseline, linear")


@pytest.mark.parametrize("systems", [["random"], ["linear", "random"]])
def test_the_smallest_experiments_have_a_report(ranking, tmp_path, systems):
    ltr.save_experiment(ranking(queries=2, size=4), tmp_path, systems=systems)
    page = BeautifulSoup((tmp_path / "runs/generated/report.html").read_text(), "lxml")
    assert bool(page.select("#significance")) == (len(systems) > 1)
    assert "nan" not in page.select_one(".finding").text
