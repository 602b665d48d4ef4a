"""Interests and descriptions, beside bm25s with scikit-learn. Names and likes are generated."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Case, data_dir, program, script, timed
from ltr.preferences.dmoz.corpus import CLASSES, UNLABELLED, find_corpus

PEER_SAMPLE = 20_000

_PEER = """
import bm25s, numpy as np, pandas as pd, Stemmer
pages = pd.read_parquet("{pages}")
options = dict(stemmer=Stemmer.Stemmer("english"), show_progress=False)
index = bm25s.BM25(k1=1.2)
index.index(bm25s.tokenize(pages.text.tolist(), **options), show_progress=False)

def classify(titles):
    queries = bm25s.tokenize(titles, return_ids=False, **options)
    top, scores = index.retrieve(queries, k=10, show_progress=False)
    found = (scores > 0)[..., None]
    return (posteriors[top] * found).sum(1) / np.maximum(found.sum(1), 1)
"""
_PEER_CLASSIFIER = """
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
features = make_union(
    TfidfVectorizer(sublinear_tf=True),
    TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(3, 5)),
)
svm = CalibratedClassifierCV(LinearSVC(C=0.5, tol=0.01), cv=3, ensemble=False)
train = pages[pages.label >= 0][:20_000]
posteriors = make_pipeline(features, svm).fit(train.text, train.label).predict_proba(pages.text)
likes = pd.read_csv("{likes}", keep_default_na=False)
print(pd.DataFrame(classify(likes.title.tolist())).groupby(likes.user_id).mean().to_string())
"""


def phrases(words: np.ndarray, count: int, length: int, seed: int) -> list[str]:
    picks = np.random.default_rng(seed).choice(words, (count, length))
    return list(map(" ".join, picks))


def write_dump(path: Path, pages: pd.DataFrame, count: int) -> pd.DataFrame:
    """A generated RDF dump, whose pages draw their words from the real pages of their class."""
    parts = []
    for label, own in pages[pages["label"] != UNLABELLED].groupby("label"):
        words = np.array([w for w in " ".join(own["text"]).split() if w.isalpha()], object)
        texts = phrases(words, count // len(CLASSES), 25, label)
        parts.append(pd.DataFrame({"text": texts, "label": label}))
    made = pd.concat(parts).sample(frac=1, random_state=0)
    entries = (
        f'<ExternalPage about="{row}"><Description>{text}</Description>'
        f"<topic>Top/{CLASSES[label]}</topic></ExternalPage>\n"
        for row, (text, label) in enumerate(made.to_numpy())
    )
    path.write_text(f"<RDF>\n{''.join(entries)}</RDF>", "utf-8")
    return made


def cases(work: Path, large: bool) -> Iterable[Case]:
    corpus = find_corpus("auto", data_dir())
    pages = pd.DataFrame({"text": corpus.pages.texts, "label": corpus.pages.labels})
    words = np.array(" ".join(text[:200] for text in pages["text"]).split(), object)
    size = 1_200_000 if large else 20_000
    pages_file, venues_file, likes_file, stated_file = (
        work / f"interests-{name}"
        for name in ("pages.parquet", "venues.parquet", "likes.csv", "stated.csv")
    )
    pages.to_parquet(pages_file)
    cities = np.resize(["New York", "Boston", "Salt Lake City", "Santa Fe", "Erie"], size)
    venues = {"name": phrases(words, size, 3, 0), "city": cities, "categories": "Art Museum|Cafe"}
    pd.DataFrame(venues).assign(rating=4.5).to_parquet(venues_file)
    users = np.arange(2500) // 100
    pd.DataFrame({"user_id": users, "title": phrases(words, 2500, 2, 1)}).to_csv(likes_file)

    load = f"import pandas as pd\nvenues = pd.read_parquet('{venues_file}')\n"
    peer = _PEER.format(pages=pages_file) + load + "posteriors = np.ones((len(pages), 13))"
    sample = f"classify((venues.name + ' ' + venues.city)[:{PEER_SAMPLE}].tolist())"
    yield Case(
        f"DMOZ classes of {size:,} venues, {corpus.name}",
        "python",
        timed(
            f"{load}from ltr.preferences.dmoz.model import *\n"
            "model = InterestModel(InterestSettings(retrieval='bm25'))",
            "model.venues(venues)",
        ),
        {"bm25s": timed(peer, sample, size / PEER_SAMPLE)},
    )
    yield Case(
        f"Describe {size:,} venues, with a reason each",
        "python",
        timed(
            f"{load}from ltr.suggest.descriptions import describe_venues, personalise",
            "[personalise(line, 'You like museums.') for line in describe_venues(venues)]",
        ),
    )

    options, name = [], corpus.name
    if large:
        dump, pages_file = work / "interests.rdf.u8", work / "interests-dump.parquet"
        write_dump(dump, pages, 65_000).to_parquet(pages_file)
        options, name = ["--corpus", str(dump)], "an RDF dump of 65,000 generated pages"
    command = program("ltr", "interests", likes_file, "--retrieval=bm25", *options)
    peer = (_PEER + _PEER_CLASSIFIER).format(pages=pages_file, likes=likes_file)
    yield Case(
        f"Interests from 2,500 likes, learning from {name}",
        "command",
        command,
        {"bm25s + scikit-learn": script(peer)},
    )
    if not large:
        again = f"subprocess.run({list(map(str, command))}, check=True)"
        title = "The same interests, with the pages already classified"
        yield Case(title, "command", timed(f"import subprocess\n{again}", again))
        stated = pd.DataFrame(np.random.default_rng(2).integers(1, 11, (25, 13)), columns=CLASSES)
        stated.to_csv(stated_file, index_label="user_id")
        grid = program("ltr", "interests", likes_file, "--stated", stated_file)
        yield Case("The grid of 72 interest settings for 25 people", "command", grid)
