"""Serve the application: on loopback, or with a token on any address."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import joblib

from ltr.core.errors import InputError, import_extra
from ltr.core.settings import Setting
from ltr.experiments.study import DatasetLike
from ltr.suggest.suggesting import open_city
from ltr.web.settings import ServerSettings

if TYPE_CHECKING:
    from fastapi import FastAPI

MAX_CONNECTIONS = 1000
MAX_JOBS = 8
"""By default."""


def create_app(source: DatasetLike, systems: Sequence[str] = (), **options: Setting) -> "FastAPI":
    """The pages and the API as an ASGI application, for any source of venues.

    `systems` are those to serve and to pool. Without a `token` or `$LTR_TOKEN`, it answers only
    this machine.
    """
    return _app(source, *_split(systems, options))


def serve(source: DatasetLike, systems: Sequence[str] = (), **options: Setting) -> None:
    """Print the address of `create_app`'s application, and serve it until interrupted."""
    uvicorn = import_extra("uvicorn", "web")
    if options.get("jobs") is None:
        options["jobs"] = min(joblib.cpu_count(), MAX_JOBS)
    settings, changes = _split(systems, options)
    host = settings.host.strip("[]")
    with _listen(host, settings.port) as listener:
        config = uvicorn.Config(
            _app(source, settings, changes),
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=5,
        )
        name = f"[{host}]" if ":" in host else host
        print(f"Serving on http://{name}:{listener.getsockname()[1]}/", flush=True)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _split(
    systems: Sequence[str], options: dict[str, Setting]
) -> tuple[ServerSettings, dict[str, Setting]]:
    given: Any = {name: value for name, value in options.items() if value not in (None, "")}
    own = {
        field.name: given.pop(field.name) for field in fields(ServerSettings) if field.name in given
    }
    return ServerSettings(systems, **own), given


def _app(source: DatasetLike, settings: ServerSettings, changes: dict[str, Setting]) -> "FastAPI":
    for module in ("fastapi_offline", "xstatic.pkg.leaflet"):
        import_extra(module, "web")
    from ltr.web.app import build_app

    return build_app(open_city(source, **changes), settings)


def _listen(host: str, port: int) -> socket.socket:
    """Bound before the data is loaded, so that a taken port is refused at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=MAX_CONNECTIONS)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise InputError(f"cannot listen on {host}:{port}: {cause}; try --port 0") from None
    # Connections inherit this. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
