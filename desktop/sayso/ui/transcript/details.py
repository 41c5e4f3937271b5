"""What a call's row opens to."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from sayso.journal.state import PLAN_TOOL, Call
from sayso.text import count, shorten
from sayso.tools.changes.names import spelled
from sayso.ui.controls import STRETCH, Button, Label, Line, across, box, down, refill
from sayso.ui.opening import is_document, show_in_folder
from sayso.ui.text_view import TextView, paragraphs
from sayso.ui.transcript.call_list import CallList
from sayso.ui.transcript.context import RowContext
from sayso.ui.transcript.previews import asked_view, checklist, preview_views
from sayso.ui.transcript.results import Picture, StoredTable, StoredText
from sayso.ui.transcript.sources import reference_views
from sayso.ui.transcript.wording import SCRIPT_TOOL
from sayso.ui.transcript.written import files_written, open_document

_MOST_FILES = 10
_MOST_IMAGES = 20


@dataclass
class Sought:
    """A result to open, and the words to mark in it."""

    call: Call
    words: str


def made_by(call: Call) -> list[Call]:
    """The calls of its script or sub-agent, and theirs."""
    if call.subrun:
        return [*call.subrun.calls]
    return [x for child in call.children for x in ([child, *child.subrun.calls] if child.subrun else [child])]


class CallBrowser(QWidget):
    """A list of calls, with the details of the chosen one below it."""

    def __init__(
        self, name: str, calls: Callable[[], Sequence[Call]], context: RowContext, sought: Sought | None
    ) -> None:
        super().__init__()
        self._calls = calls
        self._context = context
        self._sought = sought
        self._seq = -1
        self._chosen = sought.call if sought and sought.call in calls() else None
        self._details: CallDetails | None = None
        self._list = CallList(context.theme, name)
        self._list.picked.connect(self._pick)
        self._below = down(pad=(12, 0, 0, 0))
        self.setLayout(down(self._list, box(self._below, "nested"), gap=6))
        self.refresh()
        if self._chosen:
            self._pick()
            self._list.scrollTo(self._list.currentIndex())

    def refresh(self) -> None:
        if self._seq != (seq := self._context.link.conversation.last_seq):
            self._seq, calls = seq, self._calls()
            self._list.show_calls(calls, self._chosen, len(calls))
        if self._details:
            self._details.refresh()

    def _pick(self) -> None:
        self._chosen = call = self._list.current
        self._details = CallDetails(call, self._context, self._sought, listing=False) if call else None
        refill(self._below, [self._details] if self._details else [])


class CallDetails(QWidget):
    def __init__(
        self, call: Call, context: RowContext, sought: Sought | None, *, listing: bool = True
    ) -> None:
        """Without `listing` it leaves out the calls that this one made."""
        super().__init__()
        self._call = call
        self._context = context
        self._sought = sought
        self._listing = listing
        self._shown: tuple[object, ...] = ()
        self._browser: CallBrowser | None = None
        self._asked, self._made, self._result = down(gap=6), down(gap=6), down(gap=6)
        self.setLayout(down(self._asked, self._made, self._result, gap=6))
        self.refresh()

    def refresh(self) -> None:
        call = self._call
        if (state := (id(call.approval), id(call.finished), call.undone, call.subrun)) != self._shown:
            self._shown = state
            if (focused := self.window().focusWidget()) and self.isAncestorOf(focused):
                self.setFocus()  # or Qt would pass it on, perhaps to a card's Approve
            refill(self._asked, self._asked_views())
            refill(self._result, self._result_views())
        if self._browser:
            self._browser.refresh()
        elif self._listing and (call.children or (call.subrun and call.subrun.calls)):
            title = f"What {call.subrun.options.assistant} did" if call.subrun else "Its calls"
            self._browser = CallBrowser(title, partial(made_by, call), self._context, self._sought)
            refill(self._made, [Label(title, "field"), self._browser])

    def _asked_views(self) -> list[QWidget]:
        call, context, card = self._call, self._context, self._call.approval
        if call.subrun:
            return [Label("Task", "field"), paragraphs(context.theme, call.subrun.started.text, "Task")]
        if _is_plan(call):
            return [checklist(call.arguments, context.theme)]
        if card and card.preview.shape in ("diff", "table") and card.arguments == call.edit:
            return preview_views(call, card, context.theme, context)
        return [asked_view(call, context)] if call.arguments else []

    def _result_views(self) -> list[QWidget]:
        call, context, finished = self._call, self._context, self._call.finished
        if finished is None or _is_plan(call):
            return []
        notices = call.subrun.notices if call.subrun else ()
        views: list[QWidget] = [Label(notice.text, "warning", wrap=True) for notice in notices]
        if finished.table:
            views.append(StoredTable(call, finished.table, context))
        views += (Picture(image, QSize(480, 360), context) for image in finished.images[:_MOST_IMAGES])
        views += reference_views(finished.references, context)
        marked = self._sought.words if self._sought and self._sought.call is call else ""
        if marked or not (finished.table or finished.references):
            views += self._told(marked)
        else:
            views.append(self._told_on_request())
        files = files_written(call)
        views += map(self._file, files[:_MOST_FILES])
        if more := len(files[_MOST_FILES:]):
            views.append(Label(f"And {count(more, 'more file')}", "small"))
        if call.tool == SCRIPT_TOOL and finished.status == "ok" and context.outlets.recipes:
            save = partial(context.save_as_recipe, self, script=call.arguments["code"])
            views.append(
                box(across(STRETCH, Button("Save as recipe…", save, "link", name="Save script as recipe")))
            )
        return views

    def _told(self, marked: str) -> list[QWidget]:
        call, context, finished = self._call, self._context, self._call.finished
        assert finished is not None
        if finished.handle:
            whole = StoredText(context.link.blobs.path(finished.handle), "Result", context, marked)
            return [Label("The whole result. The model was given its start.", "field"), whole]
        text = TextView(context.theme, "Result")
        title = "What the model was told"
        if call.subrun and finished.status == "ok":
            title = f"The answer of {call.subrun.options.assistant}"
            text.setFont(context.theme.font)
        text.show_text(finished.result)
        text.mark(marked)
        return [Label(title, "field"), text]

    def _told_on_request(self) -> QWidget:
        layout = down(gap=6)

        def show() -> None:
            self.setFocus()
            refill(layout, self._told(""))

        layout.addWidget(box(across(Button("Show what the model was told", show, "quiet"), STRETCH)))
        return box(layout)

    def _file(self, path: str) -> QWidget:
        attempt, name = self._context.link.jobs.attempt, shorten(spelled(os.path.basename(path)), 200)
        actions: dict[str, Callable[[str], None]] = (
            {"Open": partial(open_document, self)} if is_document(path) else {}
        )
        buttons = (
            Button(text, partial(attempt, partial(action, path)), "link", name=f"{text}: {name}")
            for text, action in (actions | {"Show in folder": show_in_folder}).items()
        )
        return box(across(Line(name), STRETCH, *buttons, gap=4))


def _is_plan(call: Call) -> bool:
    return call.tool == PLAN_TOOL and call.finished is not None and call.finished.status == "ok"
