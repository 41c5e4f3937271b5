"""The sources that are searched, and what could not be read."""

import time
from os.path import basename

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QStackedWidget, QWidget

from sayso.errors import SaysoError
from sayso.knowledge.documents import Documents
from sayso.knowledge.documents.sources import root_of
from sayso.knowledge.documents.values import Progress, SourceStatus, Trouble
from sayso.knowledge.search.embedder import Embedder
from sayso.settings.file import SettingsFile
from sayso.text import count, shorten
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, Label, across, box, confirm, down
from sayso.ui.documents_page.progress import ProgressStrip, describe_search
from sayso.ui.documents_page.query_dialog import QueryDialog
from sayso.ui.documents_page.trial import Trial
from sayso.ui.entry_list import EntryList, Face
from sayso.ui.opening import show_in_folder
from sayso.ui.page_bar import PageBar
from sayso.ui.page_parts import Empty, PageJobs, Refresher, check_box, choose_paths, paths_in, tab_bar
from sayso.ui.theme import Theme

_MOST_REFUSALS = 4


def _source_face(status: SourceStatus) -> Face:
    source = status.source
    amounts = f"{count(status.read, 'file' if source.path else 'row')}, {count(status.passages, 'passage')}"
    pills = [(f"{status.unreadable:,} not read", "warn")] * bool(status.unreadable)
    if status.problem:
        return Face(status.name, status.problem, [("Not available", "bad")], tone="bad")
    return Face(status.name, source.path or f"{source.database}: {source.sql}", [*pills, (amounts, "plain")])


def _trouble_face(trouble: Trouble) -> Face:
    reason = trouble.reason[:1].upper() + trouble.reason[1:]
    return Face(basename(trouble.path), reason, [("Read in part", "plain")] * trouble.partly)


class _Listing(QWidget):
    """A list, and below it all that there is to say of the current row."""

    def __init__(self, rows: QWidget, *buttons: Button) -> None:
        super().__init__()
        self._about = Label(look="small", wrap=True)
        foot = across(self._about, *buttons, pad=(8, 0, 0, 0))
        foot.setStretchFactor(self._about, 1)
        self._foot = box(foot)
        layout = down(rows, self._foot, pad=(12, 8, 12, 10))
        layout.setStretchFactor(rows, 1)
        self.setLayout(layout)

    def explain(self, text: str) -> None:
        self._about.setText(text)
        self._foot.setVisible(bool(text))


class DocumentsPage(QWidget):
    def __init__(
        self,
        theme: Theme,
        settings: SettingsFile,
        documents: Documents,
        embedder: Embedder,
        window_jobs: Jobs,
    ) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self._theme, self._settings, self._documents, self._embedder = theme, settings, documents, embedder
        self._jobs = jobs = PageJobs(window_jobs, self)
        self._progress = ProgressStrip(lambda: jobs.start(documents.cancel()), self._rescan)
        self._tabs = tab_bar("Section", "Sources", "Not read", "Try a search")
        self._sources = EntryList(theme, "Sources", _source_face, lambda status: status.source)
        self._reveal = Button("Show in folder", self._reveal_source)
        remove = Button("Remove…", self._ask_to_remove, name="Remove the source")
        self._source_listing = _Listing(self._sources, self._reveal, remove)
        self._troubles = EntryList(
            theme, "Files that were not read", _trouble_face, lambda trouble: trouble.path
        )
        self._troubles.when_empty = "No file has been left unread."
        self._trouble_listing = _Listing(self._troubles, Button("Show in folder", self._reveal_trouble))
        self._trial = Trial(theme, documents, jobs)
        sections = QStackedWidget()
        for section in (self._source_listing, self._trouble_listing, self._trial):
            sections.addWidget(section)
        self._tabs.currentChanged.connect(sections.setCurrentIndex)
        rescan = Button("Rescan", self._rescan, "link")
        self._filled = box(
            down(box(across(self._tabs, STRETCH, rescan, pad=(20, 6, 12, 0)), "bar"), sections, gap=0)
        )
        self._empty = Empty()
        self._body = QStackedWidget()
        self._body.addWidget(self._empty)
        self._body.addWidget(self._filled)
        self._unasked = check_box("Give close matches to the model with my messages")
        self._search_state = Label(look="small", wrap=True)
        header = PageBar(
            Label("Documents", "title"),
            STRETCH,
            Button("Add a query…", lambda: jobs.attempt(self._ask_for_query), "link"),
            Button("Add files…", lambda: choose_paths(self, "Add files", self._add)),
            Button(
                "Add a folder…",
                lambda: choose_paths(self, "Add a folder", self._add, QFileDialog.FileMode.Directory),
            ),
        )
        foot = box(down(self._unasked, self._search_state, gap=4, pad=(20, 10, 12, 10)), "inspector")
        jobs.status.setContentsMargins(20, 10, 12, 4)
        layout = down(header, jobs.status, self._progress, self._body, foot, gap=0)
        layout.setStretchFactor(self._body, 1)
        self.setLayout(layout)

        self._loader = Refresher(self, jobs, self._load)
        self._next_load = 0.0
        documents.subscribe(self._on_progress)
        embedder.subscribe(lambda status: self._show_search_state())
        self._sources.picked.connect(self._explain)
        self._troubles.picked.connect(self._explain)
        self._unasked.clicked.connect(self._save_switch)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if paths_in(event.mimeData()):
            _accept_as_copy(event)

    def dropEvent(self, event: QDropEvent) -> None:
        _accept_as_copy(event)
        self._add(paths_in(event.mimeData()))

    async def _load(self) -> None:
        self._progress.show_progress(self._documents.progress)
        self._show_search_state()
        self._unasked.setChecked(self._settings.read().documents.add_passages)
        statuses, troubles = await self._documents.statuses(), await self._documents.unreadable()
        self._sources.fill_with(statuses)
        self._troubles.fill_with(troubles)
        self._tabs.setTabText(1, f"Not read ({len(troubles):,})" if troubles else "Not read")
        self._empty.say(
            "Drop files or folders here",
            "PDF, Word, Excel, CSV, HTML, Markdown, text and code. They are indexed on this computer and "
            "followed as they change. Answers cite the passages that they use.",
        )
        self._body.setCurrentWidget(self._filled if statuses else self._empty)
        self._explain()

    def _on_progress(self, progress: Progress) -> None:
        self._progress.show_progress(progress)
        settled = progress.state in ("idle", "cancelled")
        if settled or time.monotonic() >= self._next_load:
            self._next_load = time.monotonic() + 1
            self._loader.request()
        if settled:
            self._trial.searcher.request()

    def _show_search_state(self) -> None:
        self._search_state.say(describe_search(self._embedder.status))

    def _explain(self) -> None:
        status, trouble = self._sources.current, self._troubles.current
        if status:
            source = status.source
            place = source.path or f"{source.database}, by {source.key}: {shorten(source.sql, 300)}"
            self._source_listing.explain(f"{place}\n{status.problem}".strip())
            self._reveal.setVisible(bool(source.path))
        self._trouble_listing.explain(f"{trouble.path}: {trouble.reason}" if trouble else "")

    def _add(self, paths: list[str]) -> None:
        async def add() -> None:
            _, refusals = await self._documents.add(*paths)
            self._tabs.setCurrentIndex(0)
            self._loader.request()
            if more := refusals[_MOST_REFUSALS:]:
                refusals[_MOST_REFUSALS:] = [f"{len(more):,} more could not be added."]
            self._jobs.status.say("\n".join(refusals), "problem")

        self._jobs.start(add())

    def _ask_for_query(self) -> None:
        if not (databases := [database.name for database in self._settings.read().databases]):
            raise SaysoError("Add a database first, under Databases in Tools and rules.")
        self._jobs.status.hide()
        dialog = QueryDialog(self, self._theme, self._documents, databases)
        dialog.finished.connect(self._loader.request)
        dialog.open()

    def _rescan(self) -> None:
        self._jobs.status.hide()
        self._jobs.start(self._documents.rescan())

    def _ask_to_remove(self) -> None:
        async def remove(status: SourceStatus) -> None:
            await self._documents.remove(status.source)
            self._loader.request()

        if status := self._sources.current:
            untouched = "Your files are" if status.source.path else "The database is"
            detail = f"Its passages leave the index. {untouched} not touched."
            confirm(
                self,
                f"Stop searching {status.name}?",
                detail,
                "Remove",
                lambda: self._jobs.start(remove(status)),
            )

    def _reveal_source(self) -> None:
        if status := self._sources.current:
            self._jobs.attempt(lambda: show_in_folder(root_of(status.source)))

    def _reveal_trouble(self) -> None:
        if trouble := self._troubles.current:
            self._jobs.attempt(lambda: show_in_folder(trouble.path))

    def _save_switch(self) -> None:
        with self._jobs.reporting():
            section = self._settings.read().documents
            self._settings.update(documents=replace(section, add_passages=self._unasked.isChecked()))
        self._loader.request()


def _accept_as_copy(event: QDropEvent) -> None:
    """After a move, the file manager would delete the files."""
    event.setDropAction(Qt.DropAction.CopyAction)
    event.accept()
