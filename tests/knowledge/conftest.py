import os

import pytest

from sayso.knowledge.search.embedder import Embedder
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders


@pytest.fixture
async def embedder(home):
    """Switched off, as in every test that does not ask for `embeddings`."""
    folders = Folders.from_environment(os.environ)
    embedder = Embedder(folders, SettingsFile(folders.settings))
    yield embedder
    await embedder.close()


@pytest.fixture
async def embeddings(embedder, monkeypatch):
    """The real model, from the Hugging Face cache that all tests share."""
    monkeypatch.delenv("SAYSO_EMBEDDINGS")
    if not await embedder.ready(wait_for_download=True):
        assert "could not be downloaded" in embedder.status.reason
        pytest.skip(embedder.status.reason)
    return embedder
