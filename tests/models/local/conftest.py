import threading

import pytest

from tests.models.local import tiny
from tests.models.local.helpers import converted
from tests.models.local.hub import Hub


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("REDRAFT_LOCAL_THREADS", "1")
    monkeypatch.delenv("REDRAFT_LOCAL_SLOTS", raising=False)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REDRAFT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def hub(cache, monkeypatch):
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        yield server
        server.resume.set()
        server.shutdown()


@pytest.fixture
def tiny_gguf(tmp_path):
    return converted(tiny.repo(), tmp_path)
