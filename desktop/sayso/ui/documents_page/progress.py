"""How indexing is going."""

from collections.abc import Callable
from os.path import basename

from PySide6.QtWidgets import QFrame, QProgressBar

from sayso.knowledge.documents.values import Progress
from sayso.knowledge.search.model import Status
from sayso.ui.controls import Button, Label, Line, across, down


class ProgressStrip(QFrame):
    """It takes no room while all is done."""

    def __init__(self, cancel: Callable[[], object], resume: Callable[[], object]) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._words = Line()
        self._problem = Label(look="problem", wrap=True)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setObjectName("indexing")
        self._bar.setAccessibleName("Indexing")
        self._cancel = Button("Cancel", cancel, name="Cancel indexing")
        self._resume = Button("Resume", resume, name="Resume indexing")
        layout = across(gap=16, pad=(20, 10, 12, 10))
        layout.addLayout(down(self._words, self._problem, self._bar, gap=6), 1)
        layout.addWidget(self._cancel)
        layout.addWidget(self._resume)
        self.setLayout(layout)
        self.hide()

    def show_progress(self, progress: Progress) -> None:
        working = progress.state in ("reading", "embedding")
        self._words.setText(_describe(progress))
        self._problem.say(progress.problem)
        self._bar.setRange(0, progress.total)
        self._bar.setValue(progress.done)
        self._bar.setVisible(working)
        self._cancel.setVisible(working)
        self._resume.setVisible(not working)
        self.setVisible(progress.state != "idle" or bool(progress.problem))


def _describe(progress: Progress) -> str:
    share = f"{progress.done:,} of {progress.total:,}"
    if progress.state == "reading":
        words = f"Reading: {share} done" if progress.total else "Looking for changes"
        return f"{words} · {basename(progress.current)}" if progress.current else words
    if progress.state == "embedding":
        return f"Preparing search by meaning: {share} passages. Keywords work already."
    if progress.state == "cancelled":
        return "Indexing is cancelled. What was read can be searched."
    return "Indexing has stopped."


def describe_search(model: Status) -> str:
    if model.state == "downloading":
        share = f"{model.done / 1e6:.1f} of {model.total / 1e6:.1f} MB"
        return f"Downloading the model for search by meaning: {share}. Keywords work meanwhile."
    if model.state == "unavailable":
        return f"Searching by keywords only. The model for meaning is not in use: {model.reason.rstrip('.')}."
    doing = {"asleep": "starts when needed", "starting": "is starting", "ready": "is ready"}[model.state]
    return f"Searching by keywords and by meaning. The model runs on this computer, and {doing}."
