import os

import pytest
from hypothesis import settings

import sayso.ui  # noqa: F401  (it removes the import hook that pytest-qt's loading of PySide leaves)
from tests.support.chat import Chat
from tests.support.model import FakeModel

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets its own settings and data, and no real keyring or key."""
    folder = tmp_path / "sayso-home"
    monkeypatch.setenv("SAYSO_HOME", str(folder))
    monkeypatch.setenv("SAYSO_EMBEDDINGS", "off")
    monkeypatch.setenv("SAYSO_LOCAL_SERVERS", "")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    return folder


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "workspace"
    folder.mkdir()
    return folder.resolve()


@pytest.fixture
def model():
    with FakeModel() as server:
        yield server


@pytest.fixture
async def chat(model, workspace):
    chat = Chat(model, workspace)
    yield chat
    await chat.engine.close()
