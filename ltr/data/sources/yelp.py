"""Yelp Fusion's business search, the PITT paper's source."""

from ltr.core.jsonfiles import JsonObject
from ltr.data.sources.base import Search
from ltr.data.sources.hours import weekly_hours
from ltr.data.sources.service import PAGE_SIZE, PagedService, ServiceReply

_OFFERS = {"pickup": "takeout", "restaurant_reservation": "takes reservations"}


class Yelp(PagedService):
    """A category goes as the search term, since Yelp's own filter takes only its aliases."""

    name = "yelp"
    terms = "Yelp lets its content be kept for 24 hours; that holds for any file saved here."
    address = "https://api.yelp.com/v3/businesses/search"
    venues_key, total_key = "businesses", "total"
    key_variable = "YELP_API_KEY"
    retention_hours = 24
    max_results = 240
    max_radius_km = 40

    def answers(self, search: Search, count: int) -> tuple[list[ServiceReply], bool]:
        area = search.area
        query: dict[str, object] = {"location": area.city}
        if area.point:
            query = {"latitude": area.point[0], "longitude": area.point[1], **self.radius(area)}
        query |= {"term": search.term} if search.term else {}
        answers = []
        for offset in range(0, count, PAGE_SIZE):
            limit = min(PAGE_SIZE, count - offset)
            answers.append(self.fetch(query | {"limit": limit, "offset": offset}))
            if offset + limit >= (total := answers[-1].body["total"]):
                return answers, total >= self.max_results  # the total may itself be capped
        return answers, True

    @staticmethod
    def read(body: JsonObject) -> list[dict[str, object]]:
        return [_row(business) for business in body["businesses"] if not business.get("is_closed")]


def _row(business: JsonObject) -> dict[str, object]:
    place, location = business.get("coordinates") or {}, business.get("location") or {}
    price = business.get("price") or ""
    spans = (business.get("business_hours") or [{}])[0].get("open", [])
    return {
        "venue_id": business["id"],
        "name": business["name"],
        "categories": "|".join(c["title"] for c in business.get("categories") or []) or None,
        "url": (business.get("url") or "").partition("?")[0] or None,  # the query names the client
        "city": location.get("city"),
        "address": location.get("address1") or None,
        "price": len(price) if 1 <= len(price) <= 4 else None,  # in signs of the local currency
        "tags": "|".join(_OFFERS.get(o, o) for o in business.get("transactions") or []) or None,
        "lat": place.get("latitude"),
        "lon": place.get("longitude"),
        "rating": business.get("rating") or None,
        "review_count": business.get("review_count"),
        "opening_hours": weekly_hours((s["day"], s["start"], s["end"]) for s in spans),
    }
