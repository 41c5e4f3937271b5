"""For tests of the transcript's tables, lists and file dialogs."""

import json
import sqlite3
from contextlib import closing

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from sayso.ui.transcript.call_list import CallList


def cells(table):
    model = table.model()
    columns = range(model.columnCount())
    return [[model.index(row, column).data() for column in columns] for row in range(model.rowCount())]


def rows(sayso, name="Rows"):
    listing = sayso.find(name, CallList)
    return [*map(listing.describe, listing.items)]


def click_tick(sayso, row):
    listing = sayso.find("Rows", CallList)
    middle = listing.visualRect(listing.model().index(row)).center().y()
    QTest.mouseClick(listing.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(16, middle))


def save_to(sayso, path):
    (dialog,) = sayso.until(lambda: sayso.widgets(QFileDialog))
    dialog.fileSelected.emit(str(path))
    dialog.close()
    sayso.see(f"Saved {path.name}")


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def clinic(folder):
    """Made-up data. Returns the file, and the option that attaches it."""
    path = folder / "clinic.db"
    sql(path, "CREATE TABLE waitlist (id INTEGER PRIMARY KEY, client TEXT, slot INTEGER)")
    sql(path, "INSERT INTO waitlist VALUES (1, 'Zoë', NULL), (2, '=1+1', 10), (3, '<b>Al</b>', 9)")
    return path, {"databases": {"clinic": f"sqlite:///{path}"}}


def servers(folder, **entries):
    """The option that connects these MCP servers."""
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
    return {"mcp_config": str(folder / "mcp.json")}
