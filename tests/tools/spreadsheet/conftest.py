import pytest

from sayso.tools.spreadsheet.tool import EditSpreadsheet
from tests.tools.files.support import Desk


@pytest.fixture
def desk(workspace, tmp_path):
    desk = Desk(workspace, tmp_path / "blobs")
    desk.tools["edit_spreadsheet"] = EditSpreadsheet()
    return desk
