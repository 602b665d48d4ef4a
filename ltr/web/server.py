"""Serve the application: on loopback, or with a token on any address."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import joblib

from ltr.core.errors import InputError, import_extra
from ltr.core.files import StrPath
from ltr.core.settings import Setting
from ltr.experiments.study import DatasetLike
from ltr.model.model import Model
from ltr.preferences.intent import Reader
from ltr.serving.service import open_service
from ltr.suggest.suggesting import open_city
from ltr.web.settings import ServerSettings
from ltr.web.workers import can_fork, run_workers

if TYPE_CHECKING:
    from fastapi import FastAPI

    from ltr.web.app import Application

MAX_CONNECTIONS = 1000
MAX_JOBS = 8
"""By default."""


def create_app(
    source: DatasetLike,
    systems: Sequence[str] = (),
    *,
    model: Model | StrPath | None = None,
    reader: Reader | str | None = None,
    **settings: Setting,
) -> "FastAPI":
    """Make the pages and the API as an ASGI application, to run with a server of your own.

    Parameters
    ----------
    source
        As for `ltr.open_study`, or a venue source such as an OpenStreetMap extract.
    systems
        The systems that the pages suggest with, and that people judge.
    model
        From `ltr.train`, or its file. `POST /api/rank` ranks with it, and takes up a new file and
        new tables by itself. On the pages it is the system `model`.
    reader
        What reads a query's words, as for `ltr.open_suggester`.
    **settings
        Any option of `ltr serve`, such as `pages=False`, `rate` or `store`, with `pool_depth` for
        `--depth`; `token` and `organiser_token`, in place of their variables; and any setting of
        `ltr.open_study`. Without a token, only this machine is answered.

    Returns
    -------
    FastAPI
        It works in one process, unless `jobs` gives the suggestions more.

    Examples
    --------
    >>> app = ltr.create_app("my-log", model="model.json", pages=False)  # doctest: +SKIP
    >>> uvicorn.run(app, proxy_headers=False)  # doctest: +SKIP
    """
    return _build(source, systems, model, reader, *_split(settings)).app


def serve(
    source: DatasetLike,
    systems: Sequence[str] = (),
    *,
    model: Model | StrPath | None = None,
    reader: Reader | str | None = None,
    **settings: Setting,
) -> None:
    """Print the address of the pages and the API, and serve them until interrupted.

    Parameters
    ----------
    source, systems, model, reader, **settings
        As for `ltr.create_app`. `host` and `port` say where to listen, and `jobs` is one for each
        core by default, up to 8.

    Examples
    --------
    >>> ltr.serve("my-log", model="model.json", port=8080, rate=2000)  # doctest: +SKIP
    Serving on http://127.0.0.1:8080/
    """
    uvicorn = import_extra("uvicorn", "web")
    own, others = _split(settings)
    jobs, host = own.jobs or min(joblib.cpu_count(), MAX_JOBS), own.host.strip("[]")
    with _listen(host, own.port) as listener:
        app, service, has_pages = _build(source, systems, model, reader, own.but(jobs=jobs), others)
        config = uvicorn.Config(
            app,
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

        def run() -> None:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])

        if service and not has_pages and jobs > 1 and can_fork():
            with suppress(KeyboardInterrupt):
                run_workers(run, jobs, service.poll)
        else:
            run()


def _split(settings: dict[str, Setting]) -> tuple[ServerSettings, dict[str, Setting]]:
    """The server's own settings, and those of the study."""
    given = {name: value for name, value in settings.items() if value not in (None, "")}
    own = {name: given.pop(name) for name in ServerSettings.model_fields if name in given}
    return ServerSettings(**own), given


def _build(
    source: DatasetLike,
    systems: Sequence[str],
    model: Model | StrPath | None,
    reader: Reader | str | None,
    settings: ServerSettings,
    changes: dict[str, Setting],
) -> "Application":
    for module in ("fastapi_offline", "xstatic.pkg.leaflet"):
        import_extra(module, "web")
    from ltr.web.app import build_app

    service = None if model is None else open_service(model, source, **changes)
    study = service.study if service else open_city(source, **changes)
    return build_app(study, service, systems, reader, settings)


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
