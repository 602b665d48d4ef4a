"""The quality of the interest model on real data: `python -m benchmarks.quality_interests`."""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.harness import data_dir
from ltr.core.tables.results import ResultSheet
from ltr.data.loading import load_dataset
from ltr.preferences.dmoz.classifiers import CLASSIFIERS, PageClassifier
from ltr.preferences.dmoz.corpus import CLASSES, UNLABELLED, find_corpus
from ltr.preferences.dmoz.model import PAPER, InterestModel, InterestSettings, interestingness

CORPORA = ("dmoz-pages", "bundled")
TITLE_WORDS = 4


def labelled_pages(data: Path) -> tuple[np.ndarray, np.ndarray]:
    pages = find_corpus("dmoz-pages", data).pages
    labelled = pages.labels != UNLABELLED
    return np.array(pages.texts, object)[labelled], pages.labels[labelled]


def folds(texts: np.ndarray, labels: np.ndarray, seed: int = 0) -> Iterator:
    """Five seeded folds, with repeated texts kept together."""
    return StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(texts, labels, texts)


def held_out(name: str, texts: np.ndarray, labels: np.ndarray, seed: int = 0) -> np.ndarray:
    """Each page's distribution under a classifier that did not learn from it."""
    result = np.zeros((len(texts), len(CLASSES)))
    for train, test in folds(texts, labels, seed):
        result[test] = PageClassifier(name, texts[train], labels[train]).classify(texts[test])
    return result


def scores(distributions: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    errors = distributions - np.eye(len(CLASSES))[labels]
    return {
        "accuracy": (distributions.argmax(axis=1) == labels).mean(),
        "Brier score": (errors**2).sum(axis=1).mean(),
        "mean confidence": distributions.max(axis=1).mean(),
    }


def classifiers(data: Path) -> ResultSheet:
    texts, labels = labelled_pages(data)
    rows = [{"classifier": c} | scores(held_out(c, texts, labels), labels) for c in CLASSIFIERS]
    others = [scores(held_out("calibrated", texts, labels, seed), labels) for seed in (1, 2)]
    note = "calibrated, on two other splits: " + ", ".join(f"{s['accuracy']:.4f}" for s in others)
    return ResultSheet(f"Classifying {len(texts):,} DMOZ pages, five folds", rows, [note])


def titles(data: Path) -> ResultSheet:
    """The whole of equation 8, with the first words of pages outside the corpus as likes."""
    texts, labels = labelled_pages(data)
    queries = np.array([" ".join(text.split()[:TITLE_WORDS]) for text in texts], object)
    choices = {
        "bm25": {},
        **{name: {"retrieval": name} for name in ("dph", "lm", "dense")},
        **{f"{n} documents": {"documents": n} for n in (5, 40)},
        "the paper's": PAPER,
    }
    found = {name: np.zeros((len(texts), len(CLASSES))) for name in [*choices, "prior"]}
    for train, test in folds(texts, labels):
        with tempfile.TemporaryDirectory() as folder:
            corpus = Path(folder, "pages.parquet")
            categories = np.array(CLASSES)[labels[train]]
            pd.DataFrame({"text": texts[train], "category": categories}).to_parquet(corpus)
            model = InterestModel(InterestSettings(corpus=str(corpus), retrieval="bm25"))
            found["prior"][test] = model.prior
            for name, changes in choices.items():
                found[name][test] = model.but(**changes).titles(queries[test]).distributions
    bundled = InterestModel(InterestSettings(corpus="bundled", retrieval="bm25"))
    found["bundled corpus"] = bundled.titles(queries).distributions
    rows = [{"settings": name} | scores(values, labels) for name, values in found.items()]
    return ResultSheet(f"Classifying a held-out page by its first {TITLE_WORDS} words", rows)


def venues(data: Path) -> ResultSheet:
    rows = []
    for name in ("trec-cs-2013", "trec-cs-2015", data / "nyc-checkins"):
        dataset = load_dataset(name, data)
        for corpus in CORPORA:
            model = InterestModel(InterestSettings(corpus=corpus, retrieval="bm25"), data)
            where = {"dataset": dataset.name, "venues": len(dataset.venues), "corpus": corpus}
            rows.append(where | model.venues(dataset.venues).coverage())
    return ResultSheet("What venues' distributions rest on", rows)


def tastes(data: Path) -> ResultSheet:
    """Whether equation 9 tells a person's liked examples from their others, given half of them."""
    from sklearn.metrics import roc_auc_score

    rows = []
    for name in ("trec-cs-2013", "trec-cs-2014", "trec-cs-2015"):
        dataset = load_dataset(name, data)
        ratings = dataset.ratings.dropna(subset="rating")
        rated = dataset.venues[dataset.venues["venue_id"].isin(ratings["venue_id"])]
        ratings = ratings.assign(
            liked=ratings[["rating", "website_rating"]].min(axis=1) >= 3,
            venue=pd.Index(rated["venue_id"]).get_indexer(ratings["venue_id"]),
            known=np.random.default_rng(0).random(len(ratings)) < 0.5,
        )
        row = {"dataset": name}
        for corpus, retrieval in product(CORPORA, ("bm25", "dense")):
            model = InterestModel(InterestSettings(corpus=corpus, retrieval=retrieval), data)
            shares, areas = model.venues(rated).distributions, []
            for _, own in ratings.groupby("user_id"):
                likes, test = own[own["known"] & own["liked"]], own[~own["known"]]
                if len(likes) and test["liked"].nunique() == 2:
                    person = shares[likes["venue"]].mean(axis=0)
                    guesses = interestingness(person, shares[test["venue"]], model.prior)
                    areas.append(roc_auc_score(test["liked"], guesses))
            row |= {"people": len(areas), f"{corpus}, {retrieval}": np.mean(areas)}
        rows.append(row)
    return ResultSheet("Mean AUC on each person's held-out examples (chance is 0.5)", rows)


if __name__ == "__main__":
    if not (folder := data_dir()):
        raise SystemExit("These figures need the real data: set LTR_DATA.")
    for study in (classifiers, titles, venues, tastes):
        print(study(folder), flush=True)
