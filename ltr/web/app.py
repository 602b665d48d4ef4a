"""The web application: the pages, the JSON API and its OpenAPI description."""

import logging
import mimetypes
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import HTMLResponse
from fastapi.security import APIKeyHeader, HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from jinja2 import Environment, PackageLoader
from xstatic.pkg import leaflet

from ltr import __version__
from ltr.core.errors import InputError
from ltr.data.sources.osm import TERMS
from ltr.experiments.study import Study
from ltr.suggest.directory import credits_of
from ltr.text.taxonomy import CLASSES
from ltr.web.guard import ORGANISER_HEADER, Guard, refusal
from ltr.web.judge_routes import judge_routes
from ltr.web.messages import Overview, Problem, Tiles
from ltr.web.settings import ServerSettings, is_drawable
from ltr.web.suggest_routes import street_routes, suggest_routes
from ltr.web.userstudy.judging import UserStudy, open_store, open_user_study
from ltr.web.userstudy.store import NotFoundError, OutdatedError, StoreError
from ltr.web.work_queue import WorkQueue

log = logging.getLogger(__name__)

MAX_KINDS = 300
PAGES = {"/": "suggest.html", "/judge": "judge.html", "/docs": "docs.html"}
_SECRETS: Sequence[Callable[..., Any]] = (
    HTTPBearer(auto_error=False),
    APIKeyHeader(name=ORGANISER_HEADER, scheme_name="Organiser", auto_error=False),
)
_STATUSES = {NotFoundError: 404, OutdatedError: 409}


def build_app(study: Study, settings: ServerSettings) -> FastAPI:
    """See `ltr.web.server.create_app`."""
    store = open_store(study.loaded, settings.store)
    user_study = open_user_study(
        study, store, settings.systems, settings.model, settings.pool_depth
    )
    suggester, queue = user_study.suggester, WorkQueue(2 * settings.jobs)
    suggester.warm_up()
    files = [Path(settings.streets)] if settings.streets else study.loaded.files
    extracts = [*filter(is_drawable, files)]
    overview = _overview(study, user_study, settings, bool(extracts))
    app = FastAPIOffline(
        title="ltr",
        summary="Contextual venue suggestion, and a user study to judge it.",
        description="The [Suggest](./) and [Judge](./judge) pages use nothing else.",
        version=__version__,
        docs_url=None,  # it starts Swagger UI with an inline script, which the guard forbids
        redoc_url=None,
        static_url="/swagger",
        responses={"4XX": {"model": Problem, "description": "Refused"}},
    )
    documented = [*map(Depends, _SECRETS)] if settings.token else []
    for routes in (
        suggest_routes(suggester, user_study.directory, overview, queue, settings.jobs),
        judge_routes(user_study, study, queue),
        *map(street_routes, extracts[:1]),
    ):
        app.include_router(routes, prefix="/api", dependencies=documented)
    _add_pages(app)
    for error in (InputError, StoreError, RequestValidationError):
        app.add_exception_handler(error, _explain)
    app.add_middleware(GZipMiddleware, minimum_size=32_000, compresslevel=3)
    app.add_middleware(
        Guard,
        token=settings.token,
        organiser_token=settings.organiser_token,
        image_origin=settings.tile_origin,
    )
    systems = ", ".join(overview.systems)
    log.info("%s: %s venues; systems: %s.", study.label, f"{overview.venues:,}", systems)
    log.info("Judgments are saved in %s.", store.path)
    return app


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
        credits=[*dict.fromkeys([*credits_of(study.loaded), *[TERMS] * streets])],
        tiles=Tiles(url=settings.tiles, credit=credit) if settings.tiles else None,
        streets=streets,
    )


def _add_pages(app: FastAPI) -> None:
    """The pages hold no data: their scripts get that from the API."""
    mimetypes.add_type("text/javascript", ".js")  # some machines call a script plain text
    app.mount("/static", StaticFiles(packages=[("ltr.web", "static")]))
    app.mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR))
    templates = Environment(loader=PackageLoader("ltr.web"), autoescape=True)

    def add(path: str, html: str) -> None:
        app.add_route(path, lambda request: HTMLResponse(html), include_in_schema=False)

    for path, name in PAGES.items():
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
