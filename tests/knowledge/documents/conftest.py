import pytest


@pytest.fixture
def documents(chat):
    return chat.engine.documents


@pytest.fixture
def shelf(tmp_path):
    """A folder of made-up documents, outside the workspace."""
    folder = tmp_path.resolve() / "shelf"
    folder.mkdir()
    (folder / "loans.md").write_text("# Loans\n\nA ladder may be borrowed for nine days.\n")
    (folder / "hours.txt").write_text("The workshop opens on Saturday mornings.\n")
    return folder
