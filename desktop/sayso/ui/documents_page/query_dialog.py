"""Adding a database query as a source."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from sayso.errors import SaysoError
from sayso.knowledge.documents import Documents
from sayso.ui.controls import Choice, Label
from sayso.ui.form_dialog import FormDialog, titled
from sayso.ui.forms.editor import TextEditor
from sayso.ui.page_parts import line_edit
from sayso.ui.theme import Theme


class QueryDialog(FormDialog):
    def __init__(self, parent: QWidget, theme: Theme, documents: Documents, databases: Sequence[str]) -> None:
        super().__init__(parent, "Add a database query", "Add")
        self._documents = documents
        self._name = line_edit("Name", placeholder="Client notes")
        self._database = Choice("Database")
        self._database.addItems(databases)
        self._sql = TextEditor(theme, "Query", "")
        self._sql.setPlaceholderText("SELECT id, title, body FROM notes")
        self._key = line_edit("Key column", placeholder="The first column")
        self.add(
            Label(
                "Each row is searched like a document, and a hit leads to the row as it is now.",
                "muted",
                wrap=True,
            ),
            titled("Name", self._name, "Answers cite its rows by this."),
            titled("Database", self._database),
            titled("Query", self._sql),
            titled("Key column", self._key, "The one that tells the rows apart."),
        )
        self._name.setFocus()

    async def submit(self) -> None:
        if not (sql := self._sql.value().strip()):
            raise SaysoError("Write the query.")
        self.status.say("Running the query…", "small")
        await self._documents.add_query(
            self._name.text(), self._database.currentText(), sql, self._key.text().strip()
        )
