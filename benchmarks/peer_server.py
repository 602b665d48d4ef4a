"""Run a peer's web application as `ltr serve` runs its own."""

import socket

import uvicorn
from fastapi import FastAPI


def serve(app: FastAPI) -> None:
    """On a free port of this machine, which the first line of output gives."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(app, log_level="warning", access_log=False)
        print(f"Serving on http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
        uvicorn.Server(config).run([listener])
