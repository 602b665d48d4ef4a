import pytest

import ltr


@pytest.fixture
def features():
    """Features of every request with every venue, indexed by both, from lists of records."""

    def extract(group, venues, requests=({"query_id": "q", "user_id": "u"},), **tables):
        venues = [{"name": venue["venue_id"]} | venue for venue in venues]
        pairs = [
            {"query_id": r["query_id"], "doc_id": v["venue_id"]} for r in requests for v in venues
        ]
        dataset = ltr.make_dataset(
            "hand", venues=venues, requests=list(requests), candidates=pairs, **tables
        )
        settings = {"groups": [group], "interests": {"corpus": "bundled"}}
        frame = ltr.extract_features(dataset, as_given=True, features=settings)
        return frame.set_index(["query_id", "doc_id"])

    return extract
