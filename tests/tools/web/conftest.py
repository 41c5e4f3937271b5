import socket

import ddgs
import pytest

from tests.support.site import Site


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def other_site():
    with Site() as server:
        yield server


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """The names looked up. Every one leads to loopback, so no test can reach out."""
    asked, real = [], socket.getaddrinfo

    def getaddrinfo(host, port, *arguments, **keywords):
        name = host.decode() if isinstance(host, bytes) else host
        if name != "127.0.0.1":
            asked.append(name)
        return real("127.0.0.1", port, socket.AF_INET, socket.SOCK_STREAM)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return asked


@pytest.fixture(autouse=True)
def engines(monkeypatch):
    class Engines:
        queries = []
        results = []

        def text(self, query, **options):
            self.queries.append(query)
            if isinstance(self.results, Exception):
                raise self.results
            return self.results

    monkeypatch.setattr(ddgs, "DDGS", Engines)
    return Engines
