"""Who took part in a user study: Table 3 of Deveaud et al."""

from collections.abc import Sequence

import pandas as pd

from ltr.core.tables.results import ResultSheet
from ltr.data.judgments import time_of_day
from ltr.web.userstudy.pooling import KNOWLEDGE
from ltr.web.userstudy.store import Pool

_PERIODS = ("morning", "afternoon", "evening", "night")
_LABELS = ("by", "level", "total")


def requests_of(pools: Sequence[Pool]) -> pd.DataFrame:
    """The pools' requests table, with `knowledge` and `time_of_day`. Times are local."""
    rows = [{"query_id": p.query_id, "user_id": p.user_id, **p.context} for p in pools]
    columns = ["query_id", "user_id", "city", "lat", "lon", "time", "knowledge"]
    requests = pd.DataFrame(rows, columns=columns).astype({"lat": float, "lon": float})
    times = pd.to_datetime(requests["time"], format="ISO8601")
    return requests.assign(time=times, time_of_day=time_of_day(times))


def participation(pools: Sequence[Pool]) -> ResultSheet:
    """Requests for each city, by knowledge of it and by period. The paper had one a person."""
    requests = requests_of(pools)
    city = requests["city"].fillna("unknown city").map(lambda c: f"{c} " if c in _LABELS else c)
    cities = city.value_counts().sort_index().sort_values(ascending=False, kind="stable").index

    def row(by: str, level: str, chosen: pd.Series) -> dict[str, object]:
        counts = chosen.value_counts().reindex(cities, fill_value=0).to_dict()
        return {"by": by, "level": level, **counts, "total": len(chosen)}

    rows = [row("knowledge", k, city[requests["knowledge"] == k]) for k in KNOWLEDGE]
    rows += [row("time of day", p, city[requests["time_of_day"] == p]) for p in _PERIODS]
    notes = [
        f"Participants: {requests['user_id'].nunique():,}. Requests, which the table counts: "
        f"{len(pools):,}. Judgments: {sum(len(pool.grades) for pool in pools):,}."
    ]
    return ResultSheet("Participation", [*rows, row("all", "", city)], notes)
