"""Who took part in a user study: Table 3 of Deveaud et al."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from ltr.core.tables.results import ResultSheet
from ltr.data.judgments import time_of_day
from ltr.web.userstudy.pooling import KNOWLEDGE
from ltr.web.userstudy.store import Request

_PERIODS = ("morning", "afternoon", "evening", "night")
_LABELS = ("by", "level", "total")


def requests_of(pools: Sequence[Request]) -> pd.DataFrame:
    """The pools' requests table, with `knowledge` and `time_of_day`. Times are local."""
    rows = [{"query_id": p.query_id, "user_id": p.user_id, **p.context} for p in pools]
    columns = ["query_id", "user_id", "city", "lat", "lon", "time", "knowledge"]
    requests = pd.DataFrame(rows, columns=columns).astype({"lat": float, "lon": float})
    times = pd.to_datetime(requests["time"], format="ISO8601")
    return requests.assign(time=times, time_of_day=time_of_day(times))


def participation(pools: Sequence[Request], judgments: int) -> ResultSheet:
    """Requests for each city, by knowledge of it and by period. The paper had one a person."""
    requests = requests_of(pools)
    city = [
        f"{c} " if c in _LABELS else c for c in requests["city"].fillna("unknown city").tolist()
    ]
    cities = [name for name, _ in Counter(sorted(city)).most_common()]

    def rows_by(
        by: str, levels: Sequence[str], values: Sequence[str]
    ) -> Iterator[dict[str, object]]:
        counts = Counter(zip(values, city, strict=True))
        for level in levels:
            cells = {name: counts[level, name] for name in cities}
            yield {"by": by, "level": level, **cells, "total": sum(cells.values())}

    rows = [
        *rows_by("knowledge", KNOWLEDGE, requests["knowledge"].tolist()),
        *rows_by("time of day", _PERIODS, requests["time_of_day"].tolist()),
        *rows_by("all", [""], [""] * len(city)),
    ]
    notes = [
        f"Participants: {requests['user_id'].nunique():,}. Requests, which the table counts: "
        f"{len(pools):,}. Judgments: {judgments:,}."
    ]
    return ResultSheet("Participation", rows, notes)
