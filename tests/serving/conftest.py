import json

import numpy as np
import pytest

import ltr

ODD = [
    *(None, True, 0, -1, 2.5, 1e39, 10**400, float("nan"), float("inf")),
    *("", " ", "NULL", "7", "1,5", "\x00", "é" * 300, "0001-01-01", "9999-12-31T23:59-12:00"),
    *([], [None], [[1]], ["a", "b"], {}, {"a": 1}),
]


@pytest.fixture
def try_odd_values():
    """Put odd values into a call: it must be ranked, with finite scores, or refused clearly."""

    def try_odd_values(service, request, candidate, times):
        rng, refused = np.random.default_rng(0), 0
        cells = [(0, name) for name in request] + [(1, name) for name in candidate]
        for number in rng.permutation(len(cells) * len(ODD))[:times]:
            (side, name), value = cells[number // len(ODD)], ODD[number % len(ODD)]
            call = [dict(request), dict(candidate)]
            call[side][name] = value
            try:
                reply = service.rank(call[0], [call[1]])
            except ltr.InputError:
                refused += 1
            else:
                json.dumps(reply, allow_nan=False)
                assert len(reply["ranking"] + reply["unknown"] + reply["excluded"]) == 1
        assert 0 < refused < times

    return try_odd_values
