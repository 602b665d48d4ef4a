"""The web application: the pages, the JSON API and its OpenAPI description."""

import logging
import mimetypes
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, nullcontext
from typing import NamedTuple
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from fastapi.security import APIKeyHeader, HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from jinja2 import Environment, PackageLoader
from xstatic.pkg import leaflet

from ltr import __version__
from ltr.core.errors import InputError
from ltr.data.sources.osm import TERMS
from ltr.experiments.study import Study
from ltr.preferences.intent import Reader
from ltr.preferences.vocabulary import vocabulary
from ltr.serving.service import Service
from ltr.suggest.directory import credits_of
from ltr.text.taxonomy import CLASSES
from ltr.web.guard import ORGANISER_HEADER, Guard, RateLimit, refusal
from ltr.web.judge_routes import judge_routes
from ltr.web.messages import Overview, Problem, Tiles
from ltr.web.rank_routes import rank_routes
from ltr.web.settings import ServerSettings, is_drawable
from ltr.web.suggest_routes import street_routes, suggest_routes
from ltr.web.userstudy.judging import UserStudy, open_store, open_user_study
from ltr.web.userstudy.store import NotFoundError, OutdatedError, StoreError
from ltr.web.work_queue import Forked, WorkQueue

log = logging.getLogger(__name__)

MAX_KINDS = 300
PAGES = {"/": "suggest.html", "/judge": "judge.html", "/docs": "docs.html"}
_SECRETS: tuple[HTTPBearer, APIKeyHeader] = (
    HTTPBearer(auto_error=False),
    APIKeyHeader(name=ORGANISER_HEADER, scheme_name="Organiser", auto_error=False),
)
_STATUSES = {NotFoundError: 404, OutdatedError: 409}


class Application(NamedTuple):
    """The ASGI application, and what it was made with."""

    app: FastAPI
    service: Service | None
    has_pages: bool


def build_app(
    study: Study,
    service: Service | None,
    systems: Sequence[str],
    reader: Reader | str | None,
    settings: ServerSettings,
) -> Application:
    """See `ltr.web.server.create_app`."""
    has_pages = _has_pages(study, service, systems, settings)
    routers = [rank_routes(study, service, has_pages)]
    if has_pages:
        routers += _page_routes(study, service, systems, reader, settings)

    @asynccontextmanager
    async def following(app: FastAPI) -> AsyncIterator[None]:
        with closing(service.follow()) if service else nullcontext():
            yield

    pages = "The [Suggest](./) and [Judge](./judge) pages use nothing else."
    app = FastAPIOffline(
        title="ltr",
        summary="Rank and suggest venues" + ", and judge them in a user study" * has_pages + ".",
        description=pages if has_pages else "",
        version=__version__,
        docs_url=None,  # it starts Swagger UI with an inline script, which the guard forbids
        redoc_url=None,
        static_url="/swagger",
        responses={"4XX": {"model": Problem, "description": "Refused"}},
        lifespan=following,
    )
    documented = [*map(Depends, _SECRETS[: 1 + has_pages])] if settings.token else []
    for routes in routers:
        _summarise(routes)
        app.include_router(routes, prefix="/api", dependencies=documented)
    _add_pages(app, PAGES if has_pages else dict.fromkeys(["/", "/docs"], PAGES["/docs"]))
    for error in (InputError, StoreError, RequestValidationError):
        app.add_exception_handler(error, _explain)
    app.add_middleware(GZipMiddleware, minimum_size=32_000, compresslevel=3)
    app.add_middleware(
        Guard,
        token=settings.token,
        organiser_token=settings.organiser_token,
        image_origin=settings.tile_origin,
        limit=RateLimit(settings.rate),
    )
    if service:
        log.info("POST /api/rank ranks with %s.", service)
    return Application(app, service, has_pages)


def _has_pages(
    study: Study, service: Service | None, systems: Sequence[str], settings: ServerSettings
) -> bool:
    """The pages need venues to show, and a model that can do with what a visitor tells them."""
    if settings.pages is False and (systems or not service):
        raise InputError("without the pages, a server ranks with one --model and no --system")
    if settings.pages is not None or systems or not service:
        return settings.pages is not False
    return bool(study.loaded.venues["name"].notna().any()) and service.warm.columns.suit_visitors


def _page_routes(
    study: Study,
    service: Service | None,
    systems: Sequence[str],
    reader: Reader | str | None,
    settings: ServerSettings,
) -> list[APIRouter]:
    """The API behind the pages. It keeps its first model and tables, as a user study must."""
    store, model = open_store(study.loaded, settings.store), service.model if service else None
    user_study = open_user_study(study, store, systems, model, settings.pool_depth, reader)
    suggester, jobs = user_study.suggester, settings.jobs or 1
    suggester.warm_up()
    queue = WorkQueue(2 * jobs)
    files = [settings.streets] if settings.streets else study.loaded.files
    extracts = [*filter(is_drawable, files)]
    overview = _overview(study, user_study, settings, bool(extracts))
    names = ", ".join(overview.systems)
    log.info("%s: %s venues; systems: %s.", study.label, f"{overview.venues:,}", names)
    log.info("Judgments are saved in %s.", store.path)
    if settings.token and not settings.organiser_token:
        log.warning(
            "$LTR_ORGANISER_TOKEN is not set, so nobody can download the judgments from the page. "
            "Set it to a second secret, or write them out here with --export DIR."
        )
    workers = Forked(user_study, jobs)
    return [
        suggest_routes(workers, overview, queue),
        judge_routes(workers, study, queue),
        *map(street_routes, extracts[:1]),
    ]


def _overview(
    study: Study, user_study: UserStudy, settings: ServerSettings, streets: bool
) -> Overview:
    suggester, known = user_study.suggester, study.trainer().systems()
    credit = settings.tiles_credit or f"Tiles: {urlsplit(settings.tile_origin).hostname}"
    return Overview(
        name=study.name,
        venues=len(study.loaded.venues),
        cities=suggester.cities.largest,
        systems={
            n: known[n].about if n in known else "the trained model" for n in suggester.models
        },
        groups=suggester.groups,
        classes=[*CLASSES],
        kinds=user_study.directory.kinds[:MAX_KINDS],
        needs=vocabulary().names("needs"),
        occasions=vocabulary().names("occasions"),
        credits=[*dict.fromkeys([*credits_of(study.loaded), *[TERMS] * streets])],
        tiles=Tiles(url=settings.tiles, credit=credit) if settings.tiles else None,
        streets=streets,
    )


def _summarise(router: APIRouter) -> None:
    """List each operation under its docstring's first sentence, and not its function's name."""
    for route in router.routes:
        if isinstance(route, APIRoute):
            route.summary = re.split(r"\.(?:\s|$)", route.description)[0].replace("`", "")


def _add_pages(app: FastAPI, pages: Mapping[str, str]) -> None:
    """The pages hold no data: their scripts get that from the API."""
    mimetypes.add_type("text/javascript", ".js")  # some machines call a script plain text
    app.mount("/static", StaticFiles(packages=[("ltr.web", "static")]))
    app.mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR))
    templates = Environment(loader=PackageLoader("ltr.web"), autoescape=True)

    def add(path: str, html: str) -> None:
        app.add_route(path, lambda request: HTMLResponse(html), include_in_schema=False)

    for path, name in pages.items():
        add(path, templates.get_template(name).render())


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field, cause = ".".join(map(str, first["loc"][1:])), first.get("ctx", {}).get("error")
        if first["type"] == "json_invalid":
            return refusal(400, f"this is not JSON: {cause} at character {field}")
        return refusal(422, str(cause or f"{field or first['loc'][0]}: {first['msg']}"))
    if isinstance(error, InputError) and not error.path:
        return refusal(_STATUSES.get(type(error), 422), error.cause)
    log.error("%s", error)  # it names the server's own files
    return refusal(503, "the server cannot use its files, and saved nothing; its log says why")
