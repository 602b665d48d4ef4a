"""POINTREC (Afzali, Drzewiecki and Balog, SIGIR 2021): requests in words, in its own folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from ltr.core.errors import InputError
from ltr.core.jsonfiles import JsonObject, read_json
from ltr.core.parallel import progress
from ltr.data.layouts.listing import Contents, Listing
from ltr.trec.qrels import read_qrels

_ASKER = slice(4)  # of a need's id
_COMMA_CATEGORIES = (
    "Beer, Wine & Spirits",
    "Books, Mags, Music & Video",
    "Used, Vintage & Consignment",
)


def read_pointrec(listing: Listing) -> Contents | None:
    """Each need's candidates are its judged venues. Only those venues are kept in memory."""
    if not (needs_file := listing.one(r"infoneeds\.json")):
        return None
    cities = sorted(listing.folder.glob("poi_dataset/*/*.json"))
    judgments = listing.all(r"qrels\.trec", within="relevance")
    if not (cities and judgments):
        raise InputError("POINTREC needs poi_dataset/ and relevance/qrels.trec too", listing.folder)
    listing.used += cities
    listing.all(r"covered-needs\.txt")  # the rule below gives the same needs
    qrels = read_qrels(judgments[0]).to_pandas().astype({"query_id": str, "doc_id": str})
    judged, venues, reviews = set(qrels["doc_id"]), {}, {}
    for path in progress(cities, "Reading cities"):
        with _laid_out(path):
            for key, venue in read_json(path).items():
                if key in judged:
                    venues[key] = _venue(key, venue)
                    reviews[key] = [snippet["snippet"] for snippet in venue["snippets"] or ()]
    with _laid_out(needs_file):
        requests = pd.DataFrame([_request(*need) for need in read_json(needs_file).items()])
    here = qrels["doc_id"].isin(venues)
    qrels = qrels[here & (here.groupby(qrels["query_id"]).transform("mean") > 0.5)]
    if qrels.empty:
        raise InputError(
            "poi_dataset/ has too few of the judged venues; get more of its cities", listing.folder
        )
    covered = requests[requests["query_id"].isin(qrels["query_id"])]
    texts = [(key, text) for key, own in reviews.items() for text in own if text]
    note = (
        f"POINTREC: the {len(covered)} of {len(requests)} needs that have over half of their "
        "judged venues in this folder. Only those are ranked, so the figures are not the paper's; "
        "they were pooled from the baselines, which favours these."
    )
    tables = {
        "venues": pd.DataFrame(venues.values()),
        "requests": covered,
        "reviews": pd.DataFrame(texts, columns=["venue_id", "text"]),
        "candidates": qrels[["query_id", "doc_id"]],
        "qrels": qrels,
    }
    runs = {path.stem: path for path in listing.peek(r".*\.trec", within="baselines")}
    return Contents(tables, [note], {"official_runs": runs})


@contextmanager
def _laid_out(path: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"is not laid out as in POINTREC: {error} is missing", path) from None
    except (AttributeError, TypeError):
        raise InputError("is not laid out as in POINTREC: expected objects by id", path) from None


def _venue(key: str, venue: JsonObject) -> dict[str, object]:
    listed = venue["sub_categories"] or ""
    for name in _COMMA_CATEGORIES:
        listed = listed.replace(name, name.replace(",", " &"))
    return {
        "venue_id": key,
        "categories": _paths(venue["main_category"], listed.split(",")),
        "price": len(venue["price"] or "") or None,
        **{name: venue[name] for name in ("name", "url", "city", "rating", "review_count")},
    }


def _paths(main: str, narrower: Iterable[str]) -> str:
    return "|".join(f"{main} > {name.strip()}" for name in narrower if name.strip()) or main


def _request(key: str, need: JsonObject) -> dict[str, object]:
    """The query is the need as its annotators summed it up: the request, then each constraint."""
    constraints = [
        f"no {text}" if kind.endswith("NOT") else text
        for kind, texts in (need["Constraints"] or {}).items()
        for text in texts
    ]
    return {
        "query_id": key,
        "user_id": key[_ASKER],
        "query": "; ".join([*(need["Request"] or ()), *constraints]) or need["Title"],
        "categories": _paths(need["Main Category"], need["Sub Categories"] or ()),
        "city": need["City"],
    }
