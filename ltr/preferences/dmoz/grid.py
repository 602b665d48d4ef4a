"""The paper's Table 2: how far inferred interests are from the ones that people state."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import get_args

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from ltr.core.arrays import Floats
from ltr.core.errors import InputError
from ltr.core.files import StrPath, is_path
from ltr.core.parallel import progress
from ltr.core.tables.files import as_table
from ltr.core.tables.inputs import TableSource
from ltr.core.tables.results import ResultSheet
from ltr.core.tables.schema import LIKES, Column, Schema
from ltr.preferences.dmoz.model import CLASSES, InterestModel
from ltr.preferences.dmoz.people import LikesSource, read_preferences
from ltr.preferences.dmoz.settings import Classifier, InterestSettings
from ltr.text.retrieval import WEIGHTINGS
from ltr.trec.evaluation.significance import SIGNIFICANT, paired_test

DEPTHS = (5, 10, 20, 30, 40, 50)

STATED = Schema(
    "stated interests",
    (LIKES.columns[0], *(Column(name, "number", True, low=0) for name in CLASSES)),
    key=("user_id",),
)


@dataclass(frozen=True, eq=False)
class InterestGrid:
    """The mean divergence for each classifier, retrieval model and number of documents."""

    cells: pd.DataFrame
    """A row for each setting: its divergence, and its tests against random and naive Bayes."""
    baselines: dict[str, float]
    people: int
    corpus: str

    def sheet(self) -> ResultSheet:
        rows: dict[tuple[str, str], dict[str, object]] = {}
        for cell in self.cells.to_dict("records"):
            names = {name: cell[name] for name in ("classifier", "retrieval")}
            row = rows.setdefault((cell["classifier"], cell["retrieval"]), names)
            marks = _mark(cell, "random") + _mark(cell, "naive_bayes")
            row[str(cell["documents"])] = f"{cell['divergence']:.4f} {marks}"
        baselines = ", ".join(f"{name} {value:.4f}" for name, value in self.baselines.items())
        notes = [
            f"People: {self.people}. Corpus: {self.corpus}. Baselines: {baselines}.",
            "Marks, against random and then naive Bayes: + closer, - further, = no difference "
            f"found (paired t-test, p < {SIGNIFICANT}, uncorrected).",
        ]
        title = "Jensen-Shannon divergence from stated interests, by documents retrieved"
        return ResultSheet(title, list(rows.values()), notes)

    def to_frame(self) -> pd.DataFrame:
        return self.cells.assign(corpus=self.corpus)

    def to_dict(self) -> dict[str, object]:
        return vars(self) | {"cells": self.cells.to_dict("records")}


def jensen_shannon(p: Floats, q: Floats) -> Floats:
    """The divergence in bits, from 0 to 1, between distributions or rows of them."""
    middle = (p + q) / 2
    return np.asarray((rel_entr(p, middle) + rel_entr(q, middle)).sum(axis=-1) / (2 * np.log(2)))


def interest_grid(
    source: LikesSource,
    stated: TableSource,
    settings: InterestSettings | None = None,
    *,
    depths: Sequence[int] = DEPTHS,
    data_dir: StrPath | None = None,
) -> InterestGrid:
    """Score each way of inferring interests from `source` against ratings of the 13 classes."""
    reference = _read_stated(stated)
    preferences = read_preferences(source, data_dir).of(reference.index.tolist())
    model = InterestModel((settings or InterestSettings()).but(retrieval="bm25"), data_dir)
    truth = reference.to_numpy()
    draws = np.random.default_rng(model.settings.seed).random(truth.shape)
    random = jensen_shannon(draws / draws.sum(axis=1, keepdims=True), truth)

    divergences = {}
    choices = list(product(get_args(Classifier), WEIGHTINGS, depths))
    for classifier, retrieval, depth in progress(choices, "settings"):
        variant = model.but(classifier=classifier, retrieval=retrieval, documents=depth)
        inferred = preferences.interests(variant).people.set_index("user_id")
        divergences[classifier, retrieval, depth] = jensen_shannon(
            inferred.loc[reference.index, list(CLASSES)].to_numpy(), truth
        )
    cells = [
        {"classifier": classifier, "retrieval": retrieval, "documents": depth}
        | {"divergence": values.mean()}
        | _against("random", values, random)
        | _against("naive_bayes", values, divergences["naive-bayes", retrieval, depth])
        for (classifier, retrieval, depth), values in divergences.items()
    ]
    baselines = {"random": random.mean(), "prior": jensen_shannon(model.prior, truth).mean()}
    return InterestGrid(pd.DataFrame(cells), baselines, len(truth), model.corpus_name)


def _read_stated(stated: TableSource) -> pd.DataFrame:
    """Each person's ratings, scaled to sum to 1 (section 4.2.2)."""
    ratings = as_table(stated, STATED).to_pandas().set_index("user_id")[list(CLASSES)].sort_index()
    totals = ratings.sum(axis=1)
    path = stated if is_path(stated) else None
    if totals.empty:
        raise InputError("nobody's interests are stated; add a row for each person", path)
    if not totals.all():
        cause = f"the user '{totals.idxmin()}' rates every class 0"
        raise InputError(f"{cause}; rate one higher, or remove the row", path)
    return ratings.div(totals, axis=0)


def _against(name: str, values: Floats, baseline: Floats) -> dict[str, float]:
    test = paired_test(values, baseline, test="t")
    return {f"minus_{name}": float((values - baseline).mean()), f"p_{name}": test.p}


def _mark(cell: dict[str, float], baseline: str) -> str:
    if cell[f"p_{baseline}"] < SIGNIFICANT:
        return "+" if cell[f"minus_{baseline}"] < 0 else "-"
    return "="
