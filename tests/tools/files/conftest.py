import pytest

from tests.tools.files.support import Desk


@pytest.fixture
def desk(workspace, tmp_path):
    return Desk(workspace, tmp_path / "blobs")
