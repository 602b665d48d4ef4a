"""The Foursquare Places API's search, the venue-centric paper's source."""

import math
import os

from ltr.core.jsonfiles import JsonObject
from ltr.data.sources.base import Search
from ltr.data.sources.hours import weekly_hours
from ltr.data.sources.service import PAGE_SIZE, PagedService, ServiceReply

_PRO = "fsq_place_id,name,latitude,longitude,categories,location,website,date_closed"
_PREMIUM = "rating,price,stats,hours,description,tastes"


class Foursquare(PagedService):
    """Asks for the Premium fields too, unless `$LTR_FOURSQUARE_TIER` is `pro`."""

    name = "foursquare"
    terms = (
        "Foursquare's self-serve plans let only ids be stored; that holds for any file saved here. "
        "Ratings and hours are billed as Premium; LTR_FOURSQUARE_TIER=pro leaves them out."
    )
    address = "https://places-api.foursquare.com/places/search"
    venues_key = "results"
    key_variable = "FOURSQUARE_API_KEY"
    headers = {"X-Places-Api-Version": "2025-06-17"}  # noqa: RUF012
    retention_hours = 0
    max_results = 500  # ours: none is documented, and every call is billed
    max_radius_km = 100

    def answers(self, search: Search, count: int) -> tuple[list[ServiceReply], bool]:
        area = search.area
        query: dict[str, object] = {"near": area.city}
        if area.point:
            query = {"ll": "{:.6f},{:.6f}".format(*area.point), **self.radius(area)}
        pro = os.environ.get("LTR_FOURSQUARE_TIER", "").lower() == "pro"
        query |= {"limit": min(count, PAGE_SIZE), "fields": _PRO if pro else f"{_PRO},{_PREMIUM}"}
        query |= {"query": search.term} if search.term else {}
        answers = [self.fetch(query)]
        while answers[-1].cursor and len(answers) < math.ceil(count / PAGE_SIZE):
            answers.append(self.fetch(query | {"cursor": answers[-1].cursor}))
        return answers, answers[-1].cursor is not None

    @staticmethod
    def read(body: JsonObject) -> list[dict[str, object]]:
        return [_row(place) for place in body["results"] if not place.get("date_closed")]


def _row(place: JsonObject) -> dict[str, object]:
    spans = (place.get("hours") or {}).get("regular") or []
    return {
        "venue_id": place["fsq_place_id"],
        "name": place["name"],
        "categories": "|".join(c["name"] for c in place.get("categories") or []) or None,
        "tags": "|".join(place.get("tastes") or []) or None,
        "description": place.get("description"),
        "url": place.get("website"),
        "city": (place.get("location") or {}).get("locality"),
        "address": (place.get("location") or {}).get("address"),
        "price": place["price"] if place.get("price") in (1, 2, 3, 4) else None,
        "lat": place.get("latitude"),
        "lon": place.get("longitude"),
        "rating": place["rating"] / 2 if place.get("rating") else None,
        "review_count": (place.get("stats") or {}).get("total_ratings"),
        "opening_hours": weekly_hours((s["day"] - 1, s["open"], s["close"]) for s in spans),
    }
