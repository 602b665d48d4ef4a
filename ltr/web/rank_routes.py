"""The API for ranking a caller's own candidates, and for asking what is being served."""

from functools import partial
from typing import cast

from fastapi import APIRouter, Request, Response
from pydantic import Field, JsonValue
from pydantic_core import from_json, to_json
from starlette.exceptions import HTTPException

from ltr.core.errors import InputError, did_you_mean
from ltr.experiments.study import Study
from ltr.serving.calls import MAX_CANDIDATES, Candidates
from ltr.serving.service import Health, Service, health_of, now
from ltr.serving.tables import Row
from ltr.serving.warm import Reply
from ltr.web.guard import require_organiser
from ltr.web.messages import Message
from ltr.web.work_queue import WorkQueue

_THREADS = 4
"""So that a slow call holds up no other. They share one core."""


class RankCall(Message):
    """A request, and the venues to rank for it."""

    request: dict[str, object]
    """A row of a requests table: `user_id`, `time`, `lat`, `lon` and your own columns."""
    candidates: list[dict[str, object] | str] | None = Field(None, max_length=MAX_CANDIDATES)
    """Each has a `venue_id`, and any columns of the pair. Without any, the model finds its own."""
    count: int | None = Field(None, ge=1)
    """How many of the best to give; all by default."""


def rank_routes(study: Study, service: Service | None, has_participants: bool) -> APIRouter:
    """The routes under `/api`. Where participants hold the token, they may not ask as a person."""
    router, queue = APIRouter(tags=["Rank"]), WorkQueue(_THREADS)
    without_model = health_of(study, None, [], now())

    # `RankCall` only describes the body. The service checks it, and twice would be slow.
    @router.post("/rank", response_model=Reply, openapi_extra=_described(service))
    async def rank(request: Request) -> Response:
        """Order a request's candidates, with the scores of `ltr rank`."""
        if service is None:
            raise HTTPException(404, "this server has no model; start it with --model FILE")
        warm, call = service.follow().warm, _read(await request.body())
        asked, candidates = cast(Row, call["request"]), cast(Candidates, call.get("candidates"))
        if has_participants and warm.names_a_person(asked):
            require_organiser(request, "ask as a person, unless the server has --no-pages")
        work = partial(warm.rank, asked, candidates, cast(int, call.get("count")))
        reply = work() if warm.is_quick(candidates) else await queue.run(work)
        return Response(to_json(reply), media_type="application/json")

    @router.get("/health")
    async def health() -> Health:
        """The model and the tables in use, and why any newer files are not."""
        return service.follow().health() if service else without_model

    return router


def _described(service: Service | None) -> dict[str, JsonValue]:
    """The body, for OpenAPI, with an example that can be sent as it stands."""
    content: dict[str, JsonValue] = {"schema": RankCall.model_json_schema()}
    if service:
        call = dict(zip(("request", "candidates"), service.warm.example(2), strict=True))
        content["example"] = from_json(to_json(call))
    return {"requestBody": {"required": True, "content": {"application/json": content}}}


def _read(body: bytes) -> dict[str, object]:
    try:
        call = from_json(body)
    except ValueError as error:
        raise HTTPException(400, f"this is not JSON: {error}") from None
    if isinstance(call, dict):
        for name in call.keys() - RankCall.model_fields:
            raise InputError(f"unknown field '{name}'; {did_you_mean(name, RankCall.model_fields)}")
    if not isinstance(call, dict) or "request" not in call:
        raise InputError('send {"request": {COLUMN: VALUE}, "candidates": [{"venue_id": ID}]}')
    return call
