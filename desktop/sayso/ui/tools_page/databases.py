"""Databases, each with the queries that are saved as tools."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

from PySide6.QtWidgets import QFileDialog

from sayso.errors import SaysoError
from sayso.knowledge.skills.format import usable_name
from sayso.settings.databases import Database, SavedQuery
from sayso.settings.file import SettingsFile
from sayso.text import count
from sayso.tools.sql.shelf import Shelf
from sayso.ui.controls import STRETCH, Button, Label, Line, across, box, confirm, down
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.live_pane import LivePane
from sayso.ui.page_parts import choose_paths, line_edit
from sayso.ui.text_view import TextView
from sayso.ui.theme import Theme
from sayso.ui.tools_page.secrets_dialog import secret_edit
from sayso.ui.tools_page.section import ONLY_IN_MEMORY, ListAndDetail, Section

_Row = Database | SavedQuery
_EMPTY = (
    "No databases yet",
    "Add a SQLite file or a PostgreSQL address, then ask about it in a conversation.",
)
_ABOUT_SAVING = "To make a query a tool of its own, choose Save as tool on its row in a conversation."


def _is_file(database: Database) -> bool:
    return database.url.startswith("sqlite")


def _where(database: Database) -> str:
    return unquote(database.url.partition(":///")[2]) if _is_file(database) else database.url


def _face(row: _Row) -> Face:
    if isinstance(row, SavedQuery):
        return Face(row.tool, row.description or "A saved query", indented=True)
    return Face(row.name, "SQLite" if _is_file(row) else "PostgreSQL")


class DatabasesSection(Section):
    def __init__(self, theme: Theme, settings: SettingsFile, shelf: Shelf) -> None:
        super().__init__()
        self._settings = settings
        self._shelf = shelf
        self._saved: str | None = None
        self._tested: dict[Database, tuple[str, str]] = {}  # what the last test said, and its look
        self._rows = EntryList[_Row](theme, "Databases and saved queries", _face, lambda x: (type(x), x.name))
        self._rows.picked.connect(self._show_current)
        self._name = Line(look="title")
        self._for_databases = box(
            across(Button("Test", self._test, "link"), Button("Edit…", self._edit, "link"), gap=0)
        )
        links = across(self._for_databases, Button("Remove…", self._ask_to_remove, "link"), gap=0)
        self._text = TextView(theme, "Address or query")
        self._outcome = Label(wrap=True)
        self._about = Label(look="muted", wrap=True)
        detail = down(across(self._name, STRETCH, links), self._text, self._outcome, self._about, STRETCH)
        self._body = ListAndDetail(self._rows, detail, _EMPTY)
        add = Button("Add a database…", lambda: self._ask_for(None), "primary")
        self.arrange("Queries run by themselves. Changes show their rows and ask first.", [add], self._body)

    async def load(self) -> None:
        settings = self._settings.read()
        rows: list[_Row] = []
        for database in settings.databases:
            rows += (database, *(x for x in settings.saved_queries if x.database == database.name))
        rows += [x for x in settings.saved_queries if x not in rows]  # saved against a --database
        saved, self._saved = self._saved, None
        self._rows.fill_with(rows, saved and (Database, saved))
        self._body.show_rows(bool(rows))
        self._show_current()
        if saved:
            self._test()

    def _show_current(self) -> None:
        if (row := self._rows.current) is None:
            return
        self._name.setText(_face(row).title)
        self._for_databases.setVisible(isinstance(row, Database))
        if isinstance(row, Database):
            undo = "Approved changes can be undone." if _is_file(row) else "Changes here cannot be undone."
            self._text.show_text(_where(row))
            self._outcome.say(*self._tested.get(row, ("", "small")))
            self._about.setText(f"{undo} {_ABOUT_SAVING}")
        else:
            parameters = [f":{x.name} ({x.type})  {x.description}" for x in row.parameters]
            self._text.show_text(row.sql)
            self._outcome.say(f"Runs on {row.database} without asking.", "small")
            self._about.setText("\n".join(filter(None, (row.description, *parameters))))

    def _test(self) -> None:
        async def test(database: Database) -> None:
            try:
                self._tested[database] = await self._shelf.test(database.url), "success"
            except SaysoError as error:
                self._tested[database] = str(error), "problem"
            self._show_current()

        if isinstance(row := self._rows.current, Database):
            self._tested[row] = "Connecting…", "small"
            self._show_current()
            self.jobs.start(test(row))

    def _edit(self) -> None:
        if isinstance(row := self._rows.current, Database):
            self._ask_for(row)

    def _ask_for(self, database: Database | None) -> None:
        self.ask(_DatabaseDialog(self, self._settings, self._shelf, database, self._on_saved))

    def _on_saved(self, name: str) -> None:
        self._saved = name

    def _ask_to_remove(self) -> None:
        if isinstance(row := self._rows.current, SavedQuery):
            detail = "The assistant can no longer call it."
            confirm(
                self,
                f"Remove {row.tool}?",
                detail,
                "Remove",
                lambda: self.do(lambda: self._shelf.remove_query(row.name)),
            )
        elif row:
            queries = sum(isinstance(x, SavedQuery) and x.database == row.name for x in self._rows.items)
            saved = count(queries, "saved query", "saved queries")
            goes = f"Sayso forgets its address, its password and {saved}."
            detail = f"{goes} The database itself is not touched."
            confirm(
                self,
                f"Remove {row.name}?",
                detail,
                "Remove",
                lambda: self.start(self._shelf.remove(row.name)),
            )


class _DatabaseDialog(FormDialog):
    def __init__(
        self,
        pane: LivePane,
        settings: SettingsFile,
        shelf: Shelf,
        old: Database | None,
        on_saved: Callable[[str], None],
    ) -> None:
        super().__init__(pane, f"Edit {old.name}" if old else "Add a database", "Save" if old else "Add")
        self._settings = settings
        self._shelf = shelf
        self._old = old
        self._on_saved = on_saved
        self._notice = pane.notice
        self._where = line_edit("File or URL", _where(old) if old else "", "postgresql://user@host/database")
        self._name = line_edit("Name", old.name if old else "")
        keep = "Leave empty to keep it, if the address stays the same"
        self._password = secret_edit("Password", keep if old else "It is kept in the keyring")
        password = titled("Password", self._password)
        password.setVisible("://" in self._where.text())
        self._where.textChanged.connect(lambda text: password.setVisible("://" in text))
        place = box(across(self._where, Button("Choose a file…", self._browse)))
        self.add(titled("A SQLite file or a PostgreSQL URL", place), password)
        if old is None:
            self.add(titled("Name", self._name, "What you and the assistant call it."))
        self.more_buttons.addWidget(Button("Test connection", lambda: self.attempt(self._test)))

    async def submit(self) -> None:
        name = self._name.text().strip()
        if self._old is None and any(known.name == name for known in self._settings.read().databases):
            raise SaysoError(f"There is a database called {name} already. Choose another name.")
        if not await self._shelf.add(name, *self._entered()):
            self._notice.say(ONLY_IN_MEMORY)
        self._on_saved(name)

    def _entered(self) -> tuple[str, str]:
        if not (where := self._where.text().strip()):
            raise SaysoError("Choose a SQLite file, or enter a PostgreSQL URL.")
        return where, self._password.text()

    async def _test(self) -> None:
        self.status.say("Connecting…", "small")
        self.status.say(await self._shelf.test(*self._entered()), "success")

    def _browse(self) -> None:
        def take(paths: list[str]) -> None:
            self._where.setText(paths[0])
            self._name.setText(self._name.text() or usable_name(Path(paths[0]).stem))

        choose_paths(self, "Choose the SQLite file", take, QFileDialog.FileMode.ExistingFile)
