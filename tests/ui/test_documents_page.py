import sqlite3
from contextlib import closing

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QDropEvent
from PySide6.QtWidgets import QPlainTextEdit

from sayso.journal.values import Reference
from sayso.knowledge.documents.values import View
from sayso.settings.databases import Database
from sayso.ui.documents_page.page import DocumentsPage
from sayso.ui.source_viewer import open_source
from tests.support.documents import make_locked_pdf, make_pdf, make_xlsx
from tests.ui.page_support import answer_file_dialog, choose_row, rows, run, turn_to


@pytest.fixture
def handed_over(monkeypatch):
    """What the system was asked to open."""
    urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: urls.append(url) or True)
    return urls


def drop(sayso, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    event = QDropEvent(QPointF(), actions, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier)
    sayso.until(lambda: sayso.widgets(DocumentsPage))[0].dropEvent(event)
    assert event.dropAction() == Qt.DropAction.CopyAction


def listed(sayso, name, words):
    sayso.until(lambda: any(words in row for row in rows(sayso, name)))


def find_passage(sayso, query, label):
    turn_to(sayso, "Try a search")
    sayso.fill("Search documents", query)
    choose_row(sayso, "Passages", label)


def marked(sayso):
    """The highlighted text, as far as it is on screen."""
    editor = sayso.find("Source text", QPlainTextEdit)
    block, parts = editor.firstVisibleBlock(), []
    while block.isValid() and editor.blockBoundingGeometry(block).top() < editor.viewport().height():
        text = block.text().encode("utf-16-le")
        spans = (x for x in block.textFormats() if x.format.background().style() != Qt.BrushStyle.NoBrush)
        parts += (text[2 * x.start : 2 * (x.start + x.length)].decode("utf-16-le") for x in spans)
        block = block.next()
    return "\n".join(parts)


def test_a_folder_is_added_searched_opened_at_the_page_and_removed(sayso, workspace, handed_over):
    make_pdf(workspace / "rules.pdf", "Opening hours", "The longest wait goes first on the waitlist.")
    make_locked_pdf(workspace / "locked.pdf")
    sayso.click("Documents")
    sayso.see("Drop files or folders here")
    sayso.click("Add a folder…")
    answer_file_dialog(sayso, workspace)
    listed(sayso, "Sources", "1 not read, 1 file, 2 passages")
    turn_to(sayso, "Not read (1)")
    listed(sayso, "Files that were not read", "password")

    find_passage(sayso, "who goes first on the waitlist", "rules.pdf, p. 2")
    sayso.see("Searching by keywords only")
    sayso.click("Open at the passage")
    sayso.see("Page 2 of 2")
    assert len(sayso.find("Page 2").highlights) == 1
    sayso.click("Previous page")
    assert sayso.find("Page 1").highlights == []
    sayso.click("Show as text")
    assert marked(sayso) == "The longest wait goes first on the waitlist."
    sayso.click("Open")
    assert handed_over == [QUrl.fromLocalFile(workspace / "rules.pdf")]
    sayso.click("Close")

    turn_to(sayso, "Sources")
    sayso.click("Remove the source")
    sayso.click("Remove")
    sayso.see("Drop files or folders here")
    assert (workspace / "rules.pdf").exists()


def test_a_page_is_scrolled_to_a_passage_at_its_foot(sayso, workspace):
    file = make_pdf(workspace / "long.pdf", "Filler\n" * 42 + "The answer")

    async def view(reference):
        return View("long.pdf, p. 1", str(file), "The answer", (0, 10), page=1)

    sayso.window.resize(900, 600)
    open_source(sayso.window, sayso.theme, Reference("document", "long.pdf, p. 1", str(file)), view)
    page = sayso.find("Page 1")
    middle = (page.highlights[0].center() * page.scale).toPoint()
    assert middle.y() > 600
    sayso.until(lambda: page.visibleRegion().contains(middle))


def test_a_drop_adds_what_it_can_and_rescan_finds_changes(sayso, workspace):
    (workspace / "notes").mkdir()
    (workspace / "notes" / "a.md").write_text("Parking is behind the clinic.")
    (workspace / ".env").write_text("KEY=1")
    sayso.click("Documents")
    drop(sayso, workspace / "notes", workspace / ".env")
    sayso.see("it looks like it holds secrets")
    listed(sayso, "Sources", "notes, 1 file")
    (workspace / "notes" / "b.md").write_text("Keys are at the desk.")
    sayso.click("Rescan")
    listed(sayso, "Sources", "notes, 2 files")


def test_indexing_is_cancelled_and_resumed(sayso, workspace):
    for number in range(400):
        (workspace / f"{number}.txt").write_text(f"Note {number} about the clinic. " * 40)
    sayso.click("Documents")
    drop(sayso, workspace)
    sayso.find("Cancel indexing").click()
    sayso.see("Indexing is cancelled")
    sayso.click("Resume indexing")
    listed(sayso, "Sources", "400 files")
    sayso.until(lambda: "Cancel" not in sayso.text())


def test_a_query_is_a_source_and_its_row_is_shown_as_it_is_now(sayso, workspace):
    def execute(sql):
        with closing(sqlite3.connect(workspace / "clinic.db")) as database:
            database.executescript(sql)

    execute("CREATE TABLE notes(id, body, seen); INSERT INTO notes VALUES (7, 'Afraid of needles', NULL)")
    sayso.click("Documents")
    sayso.click("Add a query…")
    sayso.see("Add a database first")
    sayso.settings.update(databases=(Database("clinic", f"sqlite:///{workspace / 'clinic.db'}"),))
    sayso.click("Add a query…")
    sayso.fill("Name", "Notes")
    sayso.fill("Query", "SELECT * FROM nodes")
    sayso.click("Add")
    sayso.see("no such table")
    sayso.fill("Query", "SELECT * FROM notes")
    sayso.click("Add")
    listed(sayso, "Sources", "Notes, 1 row")

    find_passage(sayso, "needles", "Notes, id 7")
    reference = run(sayso, sayso.engine.documents.search("needles"))[0].reference
    execute("UPDATE notes SET body = '<b>Calm</b> now'")
    open_source(sayso.window, sayso.theme, reference, sayso.engine.documents.view)
    sayso.see("The row has changed")
    sayso.see("<b>Calm</b> now")


def test_the_viewer_says_when_a_file_has_changed_or_gone_and_asks_before_a_script(
    sayso, workspace, handed_over
):
    file, documents = workspace / "backup.sh", sayso.engine.documents
    file.write_text("# Copies the ledger each night")
    run(sayso, documents.add(str(file)))
    run(sayso, documents.finish())
    reference = run(sayso, documents.search("ledger"))[0].reference

    file.write_text("# New first line\n# Copies the ledger each night")
    open_source(sayso.window, sayso.theme, reference, documents.view)
    sayso.see("The passage is still in it")
    assert marked(sayso) == "# Copies the ledger each night"
    sayso.click("Open")
    sayso.see("may run a file of this kind")
    sayso.click("Cancel")
    assert handed_over == []
    sayso.click("Close")

    file.unlink()
    open_source(sayso.window, sayso.theme, reference, documents.view)
    sayso.see("moved or deleted")
    assert marked(sayso) == "# Copies the ledger each night"
    assert "Show in folder" not in sayso.text()


def test_a_fetched_page_is_scrolled_to_the_passage_as_text(sayso, handed_over):
    before, passage = "Filler 😀 with a hidden \u202e mark.\r\n" * 500, "<img src=x> is the answer."

    async def view(reference):
        text = f"{before}{passage}\n{before}"
        return View(reference.label, reference.location, text, (len(before), len(before + passage)))

    open_source(sayso.window, sayso.theme, Reference("page", "example.com", "https://example.com/a"), view)
    sayso.until(lambda: marked(sayso) == passage)
    sayso.see("<U+202E>")
    sayso.click("Open")
    sayso.see("Open this address?")
    assert handed_over == []


def test_a_sheet_opens_as_a_grid_at_the_marked_rows(sayso, workspace):
    stock = [["Item", "Note"], *([f"Part {n}", "plain,\nas ever"] for n in range(2, 600))]
    stock[399] = ["Zither strings", "fragile"]
    make_xlsx(workspace / "stock.xlsx", {"Stock": stock})
    sayso.click("Documents")
    drop(sayso, workspace)
    listed(sayso, "Sources", "1 file")
    find_passage(sayso, "zither", "stock.xlsx, sheet Stock")
    sayso.click("Open at the passage")

    grid = sayso.find("Source cells")
    [cell] = grid.findItems("Zither strings", Qt.MatchFlag.MatchExactly)
    assert (grid.horizontalHeaderItem(cell.column()).text(), grid.verticalHeaderItem(cell.row()).text()) == (
        "A",
        "400",
    )
    marked_rows = [n for n in range(grid.rowCount()) if grid.item(n, 0).background() == cell.background()]
    assert 10 < len(marked_rows) < 40
    sayso.until(lambda: 0 < grid.rowViewportPosition(marked_rows[0]) < grid.height() / 2)
    spot = grid.visualItemRect(cell).adjusted(2, 2, 0, 0).topLeft() * grid.devicePixelRatio()
    assert grid.viewport().grab().toImage().pixelColor(spot).name() == "#ffe27a"
