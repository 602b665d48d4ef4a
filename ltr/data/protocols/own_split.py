"""A split of each person's venues that came with the data, as LightGCN's and RecBole's do."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools
from ltr.core.errors import InputError
from ltr.data.dataset import Dataset
from ltr.data.judgments import ask, newcomers, visit_requests
from ltr.data.protocols.held_out_venues import (
    HeldOutVenues,
    answers,
    counted,
    places_in_history,
)
from ltr.data.protocols.new_venues import on_validation
from ltr.data.protocols.untimed import PAIR, is_among_pairs

HELD_OUT_SHARE = 0.2
"""Of a person's training venues, those that stand in for a validation part."""
_LARGEST_FILTER = 20


class OwnSplit(HeldOutVenues):
    """The rankers learn to find the validation part's venues, which the test then may not offer.

    With no such part they learn to find a fifth of the training venues, from the others. The test
    requests still see all of training.
    """

    name = "own-split"
    task = "Rank the venues that a person has not visited, to find those of the test part."
    measures = ("R@20", "nDCG@20")
    predicts_new_venues = True

    def keeps_repeats(self, data: Dataset) -> bool:
        return True

    def known_before(self, data: Dataset) -> tuple[str, ...]:
        return (*super().known_before(data), "friends")

    def training_view(self, data: Dataset) -> Dataset:
        view = super().training_view(data)
        if view is data or data.visits is None:
            return view
        return replace(view, protocol=replace(self, least_visitors=_past_the_filter(data.visits)))

    def cut(self, data: Dataset, seed: int) -> Dataset:
        if data.checkins is not None and "split" in data.checkins:
            parts = {str(part): counted(rows) for part, rows in data.checkins.groupby("split")}
            tables, notes = split_tables(parts)
            data = ask(data, tables["requests"], tables["qrels"], *notes)
            visits = parts["train"]
        elif isinstance(data.protocol, OwnSplit) and data.visits is not None:
            visits = data.visits.assign(first=0)
        else:
            raise InputError(f"the protocol {self.name} needs a folder with train and test files")
        if (data.requests["split"] == "train").any():
            data = on_validation(data, seed) if self.split.validation else data
            return self._finished(_showing(data, visits, answers(data, "test")), seed)
        test = answers(data, "test")
        if self.split.validation:
            is_held = _last_fifth(visits, seed)
            visits, test = visits[~is_held], visits[is_held]
        tune = visits[_last_fifth(visits, seed)]
        if tune.empty:
            raise InputError(f"the people of {data.name} have too few venues to learn from")
        how = "the latest" if data.checkins is not None else "a random"
        note = (
            f"There is no validation part, so the rankers learn to find {how} fifth of some "
            "people's training venues. The test requests see all of training."
        )
        requests, qrels = visit_requests(tune, test)
        asked = ask(data, requests.assign(person=newcomers(requests, visits)), qrels, note)
        return self._finished(_showing(asked, visits, test), seed)


def split_tables(parts: Mapping[str, pd.DataFrame]) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The visits, requests and qrels of `train`, `test` and perhaps `valid` pairs, and notes."""
    known, new, notes = parts["train"][PAIR], {}, []
    for name in ("valid", "test"):
        pairs = parts.get(name, known[:0])[PAIR].drop_duplicates()
        is_return = is_among_pairs(pairs, known)
        if is_return.any():
            notes.append(
                f"Left out of the {name} part, as an earlier part has them too and only new venues "
                f"are ranked: {is_return.sum():,} of its {len(pairs):,} pairs of person and venue."
            )
        new[name] = pairs[~is_return]
        known = pd.concat([known, new[name]])
    if new["test"].empty:
        raise InputError("every pair of person and venue in the test part is in an earlier one too")
    requests, qrels = visit_requests(new["valid"], new["test"])
    requests["person"] = newcomers(requests, parts["train"])
    if len(new["valid"]):
        validated = (new["valid"]["venue_id"] + "|").groupby(new["valid"]["user_id"]).sum().str[:-1]
        requests["barred"] = requests["user_id"].map(validated).where(requests["split"] == "test")
        notes.append(
            "The features come from the training part, and the rankers learn from the validation "
            "part. A test request may offer none of the person's venues in either."
        )
    return {"visits": parts["train"][[*PAIR, "count"]], "requests": requests, "qrels": qrels}, notes


def _past_the_filter(visits: pd.DataFrame) -> int:
    """The visitors from which a venue's count gives nothing away, or 0 if none does.

    Most published data keeps only the venues with 5, 10 or 20 visitors. One that shows fewer must
    then have some in the held-out part, which a ranker would learn, and no real service could use.
    Such data is known by having far fewer venues with one visitor than with some greater number.
    """
    visitors = visits["venue_id"].value_counts().to_numpy()
    venues_with = np.bincount(visitors)
    commonest = int(venues_with[: _LARGEST_FILTER + 1].argmax())
    is_filtered = venues_with[commonest] > 2 * venues_with[1]
    leaves_enough = visitors[visitors > commonest].sum() > len(visits) / 2
    return commonest + 1 if is_filtered and leaves_enough else 0


def _last_fifth(visits: pd.DataFrame, seed: int) -> Bools:
    """The last of each person's venues, and at least one, unless they have no other."""
    sizes = visits.groupby("user_id")["venue_id"].transform("size").to_numpy()
    first_held = np.minimum(1 - HELD_OUT_SHARE, 1 - 1 / sizes) - 1e-9
    return np.asarray((places_in_history(visits, seed) >= first_held) & (sizes > 1))


def _showing(data: Dataset, visits: pd.DataFrame, test: pd.DataFrame) -> Dataset:
    """The dataset with these visits, less any that answer a test request."""
    shown = visits[~is_among_pairs(visits, test)][[*PAIR, "count"]]
    return replace(data, visits=shown.astype({"count": float}).reset_index(drop=True))
