"""The server's settings, checked before any data is loaded."""

import ipaddress
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.data.sources.osm import OsmExtract
from ltr.model.model import Model

MAX_STREETS_MB = 250
_TOKEN = re.compile(r"[\w.~+/=-]{16,512}", re.ASCII)
_NEW_TOKEN = "export LTR_TOKEN=$(python -c 'import secrets; print(secrets.token_urlsafe())')"
_TILES = re.compile(r"(https?://[a-zA-Z0-9.-]+(?::\d+)?)/(?=.*\{z\})(?=.*\{x\})(?=.*\{y\})\S+")


@dataclass(frozen=True)
class ServerSettings:
    """What to serve, and to whom."""

    systems: Sequence[str] = ()
    model: Model | StrPath | None = None
    store: StrPath | None = None
    pool_depth: int | None = None
    host: str = "127.0.0.1"
    port: int = 8000
    jobs: int = 1
    """The processes that work out suggestions."""
    token: str | None = field(default_factory=partial(os.getenv, "LTR_TOKEN"), repr=False)
    organiser_token: str | None = field(
        default_factory=partial(os.getenv, "LTR_ORGANISER_TOKEN"), repr=False
    )
    streets: StrPath | None = None
    """An OpenStreetMap extract to draw; by default the source, if it is one."""
    tiles: str | None = None
    tiles_credit: str | None = None

    def __post_init__(self) -> None:
        if not all(_TOKEN.fullmatch(t) for t in (self.token, self.organiser_token) if t):
            raise InputError(
                f"a token needs 16 or more letters, digits or signs of ._~+/=-; run: {_NEW_TOKEN}"
            )
        if self.token and self.token == self.organiser_token:
            raise InputError("participants get $LTR_TOKEN, so $LTR_ORGANISER_TOKEN must differ")
        if self.streets and not is_drawable(Path(self.streets)):
            kind = f"an OpenStreetMap extract (.osm.pbf) of at most {MAX_STREETS_MB} MB"
            raise InputError(f"is not {kind}; name a city's", self.streets)
        if not (self.token or is_loopback(self.host)):
            raise InputError(
                f"other machines can reach {self.host}, so it needs a token; run: {_NEW_TOKEN}"
            )
        if self.jobs < 1:
            raise InputError(f"jobs must be 1 or more, not {self.jobs}")
        if not 0 <= self.port <= 65535:
            raise InputError(f"a port is from 0 to 65535, not {self.port}")
        if self.tiles and not self.tile_origin:
            raise InputError("write the tiles' address as https://HOST/{z}/{x}/{y}.png")

    @property
    def tile_origin(self) -> str:
        """The scheme, host and port of the tiles, if there are any."""
        return match[1] if (match := _TILES.fullmatch(self.tiles or "")) else ""


def is_drawable(path: Path) -> bool:
    """Whether a file is an extract whose streets fit in memory."""
    small = path.is_file() and path.stat().st_size <= MAX_STREETS_MB << 20
    return small and OsmExtract.recognises(path)


def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine. No name is looked up."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
