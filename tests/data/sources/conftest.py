import threading
from types import SimpleNamespace

import pytest

from tests.data.sources.stand_in import KEY, StandIn


@pytest.fixture(scope="package")
def _stand_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def server(_stand_in, monkeypatch, tmp_path):
    """Every service is the stand-in, in every test. Waits are recorded and not waited."""
    _stand_in.reset()
    for name in ("yelp", "foursquare", "overpass"):
        monkeypatch.setenv(f"LTR_{name.upper()}_URL", f"{_stand_in.url}/{name}")
        monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("LTR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("ltr.core.retries.time", SimpleNamespace(sleep=_stand_in.waits.append))
    return _stand_in
