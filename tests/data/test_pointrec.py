import json

import pytest

import ltr

NEED = {"Title": "?", "Main Category": "Nightlife", "Sub Categories": None, "City": "Oslo"}
NEED |= {"Request": ["bars"], "Constraints": {"MUST": ["quiet"], "SHOULD_NOT": ["students"]}}
VENUE = {
    "name": "Tap",
    "url": None,
    "city": "Oslo",
    "rating": 4.5,
    "review_count": 3,
    "price": "€€",
}
VENUE |= {"main_category": "Nightlife", "sub_categories": "Pubs, Beer, Wine & Spirits, "}


@pytest.fixture
def folder(tmp_path):
    files = {
        "infoneeds.json": json.dumps({"0001-000-NL": NEED, "0002-000-NL": NEED}),
        "poi_dataset/NO/Oslo.json": json.dumps({"7": VENUE | {"snippets": [{"snippet": "Calm"}]}}),
        "relevance/qrels.trec": "0001-000-NL 0 7 3\n0002-000-NL 0 7 1\n0002-000-NL 0 8 2\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_only_covered_needs_are_kept(folder):
    data = ltr.load_dataset(folder)
    assert data.requests[["user_id", "query"]].to_numpy().tolist() == [
        ["0001", "bars; quiet; no students"]
    ]
    assert data.venues["categories"][0] == "Nightlife > Pubs|Nightlife > Beer & Wine & Spirits"
    assert (data.venues["price"][0], data.reviews["text"][0]) == (2, "Calm")


def test_a_file_of_another_shape_is_named(folder):
    (folder / "poi_dataset/NO/Oslo.json").write_text('{"7": {}}')
    with pytest.raises(ltr.InputError, match=r"Oslo\.json.*missing"):
        ltr.load_dataset(folder)


def test_the_real_folder(data):
    found = ltr.load_dataset(data / "pointrec")
    covered = (data / "pointrec" / "covered-needs.txt").read_text().split()
    assert (found.requests["query_id"].tolist(), len(found.qrels)) == (covered, 1253)
