"""The API for suggestions, and for finding one's way in the collection."""

from functools import cache
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request
from pydantic import Field

from ltr.core.errors import import_extra
from ltr.suggest.cities import Point
from ltr.suggest.directory import MapPoints, VenueCard
from ltr.suggest.live_protocol import LiveReply, LiveRequest, answer_live
from ltr.suggest.visit import MAX_RATINGS, Text
from ltr.web.guard import require_organiser
from ltr.web.messages import Answer, Overview, Question, Streets, Suggested
from ltr.web.userstudy.judging import UserStudy
from ltr.web.work_queue import Forked, WorkQueue

MAX_POINTS = 20_000

Count = Annotated[int, Query(ge=1, le=100)]
Latitude = Annotated[float, Query(ge=-90, le=90)]
Longitude = Annotated[float, Query(ge=-180, le=180)]
CityName = Annotated[str | None, Query(max_length=500, description="Whose venues come first.")]


def suggest_routes(workers: Forked[UserStudy], overview: Overview, queue: WorkQueue) -> APIRouter:
    """The routes under `/api`."""
    suggester, directory = workers.subject.suggester, workers.subject.directory
    router, city = APIRouter(tags=["Suggest"]), overview.cities[0]
    # So that the API page's examples can be sent as they stand.
    example = {"lat": city.lat, "lon": city.lon, "city": city.name, "likes": ["Pizza"], "count": 3}
    trip = {"location": {"name": city.name, "lat": city.lat, "lng": city.lon}, "person": {}}

    @router.post("/suggestions")
    async def suggest(
        question: Annotated[Question, Body(examples=[example])], request: Request
    ) -> Answer:
        """Ranked venues for a person, a place and a time, with reasons and the day's forecast."""
        if question.user_id:
            require_organiser(request, "ask as another person")
        return await queue.run(lambda: workers.run(_answer, question))

    @router.post("/trec-2015")
    async def live(
        asked: Annotated[LiveRequest, Body(examples=[{"body": trip}])], request: Request
    ) -> LiveReply:
        """The track's live protocol: a request without candidates gets at most 50 venue ids."""
        return await queue.run(lambda: answer_live(suggester, asked, request.state.organiser))

    @router.get("/collection")
    async def collection(request: Request) -> Overview:
        """The collection's name, cities, systems and credits."""
        caller = {"exports": request.state.organiser, "not_organiser": request.state.not_organiser}
        return overview.model_copy(update=caller)

    @router.get("/venues")
    def search(
        q: Annotated[str, Query(max_length=200, description="Words of the name.")],
        city: CityName = None,
        count: Count = 8,
        lat: Annotated[float | None, Query(ge=-90, le=90)] = None,
        lon: Annotated[float | None, Query(ge=-180, le=180)] = None,
    ) -> list[VenueCard]:
        """Find venues by any of their names. Of namesakes, the nearest to a point come first."""
        return directory.search(q, city, count, Point(lat=lat, lon=lon))

    @router.post("/venues")
    def look_up(ids: Annotated[list[Text], Field(max_length=MAX_RATINGS)]) -> list[VenueCard]:
        """The venues with these ids. An unknown id is passed over."""
        return list(map(VenueCard.of, directory.records(ids)))

    @router.get("/examples")
    def examples(
        city: CityName = None, start: Annotated[int, Query(ge=0, le=10_000)] = 0, count: Count = 6
    ) -> list[VenueCard]:
        """Well-known venues of varied kinds, for a person to rate."""
        return list(map(VenueCard.of, directory.examples(city, start, count)))

    @router.get("/random-place")
    def random_place(city: Annotated[str | None, Query(max_length=500)] = None) -> Point:
        """A point beside a random venue of a city."""
        return suggester.cities.random_place(city)

    @router.get("/map")
    def points(
        south: float = -90,
        west: float = -180,
        north: float = 90,
        east: float = 180,
        count: Annotated[int, Query(ge=1, le=MAX_POINTS)] = MAX_POINTS,
    ) -> MapPoints:
        """The best known venues in a box, for drawing a map."""
        return directory.points(south, west, north, east, count)

    return router


def _answer(study: UserStudy, question: Question) -> Answer:
    suggester, directory = study.suggester, study.directory
    system = question.system or next(iter(suggester.models))
    found = suggester.suggest(question, question.count, system)
    pairs = zip(directory.records([s.venue_id for s in found]), found, strict=True)
    suggestions = [Suggested.of(record | vars(s)) for record, s in pairs]
    intent, notes = suggester.read(question), suggester.notes(question, system, question.count)
    return Answer(system=system, intent=intent, suggestions=suggestions, notes=notes)


def street_routes(extract: Path) -> APIRouter:
    """The route to an extract's streets, which are read when they are first asked for."""
    import_extra("shapely", "osm")
    import_extra("osmium", "osm")
    from ltr.data.sources.osm_map import StreetMap

    router, queue, street_map = APIRouter(tags=["Suggest"]), WorkQueue(), cache(StreetMap)

    @router.get("/streets")
    async def streets(
        south: Latitude,
        west: Longitude,
        north: Latitude,
        east: Longitude,
        zoom: Annotated[float, Query(ge=0, le=22)],
    ) -> Streets:
        """The streets, water and parks in a box, in the detail of a web map's zoom level."""
        shapes, names = await queue.run(
            lambda: street_map(extract).view(south, west, north, east, zoom)
        )
        return Streets(shapes=shapes, names=names)

    return router
