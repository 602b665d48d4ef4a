"""The server's settings, checked before any data is loaded. They are `ltr serve`'s options too."""

import ipaddress
import os
import re
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from ltr.core.errors import InputError
from ltr.core.settings import Flag, Settings

MAX_STREETS_MB = 250
RATE = 100
_TOKEN = re.compile(r"[\w.~+/=-]{16,512}", re.ASCII)
_NEW_TOKEN = "export LTR_TOKEN=$(python -c 'import secrets; print(secrets.token_urlsafe())')"
_TILES = re.compile(r"(https?://[a-zA-Z0-9.-]+(?::\d+)?)/(?=.*\{z\})(?=.*\{x\})(?=.*\{y\})\S+")


class ServerSettings(Settings):
    """How to serve, and to whom."""

    pages: Annotated[bool | None, Flag()] = None
    """Serve the pages for suggesting and judging too. By default, unless the model is for a log or
    the venues have no names."""
    store: Annotated[Path | None, Flag(metavar="FILE")] = None
    """The SQLite file of judgments; NAME-judgments.sqlite by default."""
    pool_depth: Annotated[int | None, Flag("depth")] = None
    """How many of each system's best venues go into a pool; 10 by default."""
    host: Annotated[str, Flag()] = "127.0.0.1"
    """127.0.0.1 by default. Any address off loopback needs a token in $LTR_TOKEN."""
    port: Annotated[int, Flag()] = 8000
    """0 takes any free one."""
    jobs: Annotated[int | None, Flag(short="-j")] = None
    """The processes that answer; by default one for each core, up to 8."""
    rate: Annotated[int, Flag()] = Field(RATE, ge=1)
    """The API calls that one address may make in a second."""
    token: str | None = Field(default_factory=partial(os.getenv, "LTR_TOKEN"), repr=False)
    """What every caller must send. Without one, only this machine is served."""
    organiser_token: str | None = Field(
        default_factory=partial(os.getenv, "LTR_ORGANISER_TOKEN"), repr=False
    )
    """What a caller must also send to download judgments, or to ask as another person."""
    streets: Annotated[Path | None, Flag(metavar="FILE")] = None
    """An OpenStreetMap extract whose streets to draw; by default the source, if it is one."""
    tiles: Annotated[str | None, Flag(metavar="URL")] = None
    """Street tiles, as https://HOST/{z}/{x}/{y}.png. That host sees where people look."""
    tiles_credit: Annotated[str | None, Flag()] = None
    """The credit that the tiles ask for."""

    @model_validator(mode="after")
    def _safe(self) -> Self:
        if not all(_TOKEN.fullmatch(t) for t in (self.token, self.organiser_token) if t):
            raise InputError(
                f"a token needs 16 or more letters, digits or signs of ._~+/=-; run: {_NEW_TOKEN}"
            )
        if self.token and self.token == self.organiser_token:
            raise InputError("participants get $LTR_TOKEN, so $LTR_ORGANISER_TOKEN must differ")
        if self.streets and not is_drawable(self.streets):
            kind = f"an OpenStreetMap extract (.osm.pbf) of at most {MAX_STREETS_MB} MB"
            raise InputError(f"is not {kind}; name a city's", self.streets)
        if not (self.token or is_loopback(self.host)):
            raise InputError(
                f"other machines can reach {self.host}, so it needs a token; run: {_NEW_TOKEN}"
            )
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be 1 or more, not {self.jobs}")
        if not 0 <= self.port <= 65535:
            raise InputError(f"a port is from 0 to 65535, not {self.port}")
        if self.tiles and not self.tile_origin:
            raise InputError("write the tiles' address as https://HOST/{z}/{x}/{y}.png")
        return self

    @property
    def tile_origin(self) -> str:
        """The scheme, host and port of the tiles, if there are any."""
        return match[1] if (match := _TILES.fullmatch(self.tiles or "")) else ""


def is_drawable(path: Path) -> bool:
    """Whether a file is an extract whose streets fit in memory."""
    from ltr.data.sources.osm import OsmExtract  # which `ltr --help` must not wait for

    small = path.is_file() and path.stat().st_size <= MAX_STREETS_MB << 20
    return small and OsmExtract.recognises(path)


@lru_cache(16)
def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine. No name is looked up."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
