"""What a call would do, in the view that suits its preview."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from sayso.journal import events as ev
from sayso.journal.state import PLAN_TOOL, Call
from sayso.journal.values import Json, Origin
from sayso.text import shorten
from sayso.ui.controls import STRETCH, Button, Label, across, box, down
from sayso.ui.forms.arguments import arguments_view
from sayso.ui.markdown.segments import MAX_CHARACTERS, Segment
from sayso.ui.markdown.view import SegmentView
from sayso.ui.text_view import DiffView, TextView, paragraphs
from sayso.ui.theme import Theme
from sayso.ui.transcript.context import RowContext
from sayso.ui.transcript.strip import Glyph
from sayso.ui.transcript.tables import ChangeTable
from sayso.ui.transcript.wording import SCRIPT_TOOL, title_of


def preview_views(
    call: Call, card: ev.ApprovalRequested, theme: Theme, context: RowContext | None = None
) -> list[QWidget]:
    """With `context`, ids are linked to the results that they came from."""
    preview, arguments = card.preview, call.arguments
    if call.tool == PLAN_TOOL:
        return [checklist(arguments, theme), Label("Each change will still ask.", "small")]
    views: list[QWidget] = []
    if preview.lead:
        views.append(lead := TextView(theme, "What runs", max_lines=10))
        lead.show_text(preview.lead)
    if preview.shape == "table" and preview.table:
        views.append(ChangeTable(theme, preview.table))
        if preview.table.note:
            views.append(Label(preview.table.note, "small", wrap=True))
    elif preview.shape == "arguments" or not preview.plain_text:
        only = next(iter(arguments.values())) if len(arguments) == 1 else None
        if arguments and not (isinstance(only, str) and preview.lead in (only, f"GET {only}") and only):
            views.append(asked_view(call, context) if context else arguments_view(arguments, theme))
        if preview.text:
            views.append(remark := paragraphs(theme, preview.text, "Remark"))
            remark.setProperty("look", "small")
    elif preview.shape == "diff":
        views.append(diff := DiffView(theme, "Changes", names_files=bool(preview.lead)))
        diff.show_text(preview.text)
    elif call.tool == "remember":
        fact, _, rest = preview.text.rpartition("\n\n")
        views += [paragraphs(theme, fact, "Memory"), Label(rest, "small", wrap=True)]
    elif preview.text:
        views.append(paragraphs(theme, preview.text, "Preview"))
    return views


def asked_view(call: Call, context: RowContext) -> QWidget:
    """Its arguments, each id with the result that it came from."""
    arguments = call.arguments
    if call.tool == SCRIPT_TOOL and isinstance(code := arguments.get("code"), str):
        return _script(code, context)
    origins = {x.value: x for x in (call.approval.origins if call.approval else ()) if not x.suspect}

    def footnote(value: str) -> QWidget | None:
        return _origin(origins.pop(value), context) if value in origins else None

    view = arguments_view(arguments, context.theme, footnote)
    unplaced = (_origin(origin, context) for origin in origins.values())
    return box(down(view, *unplaced)) if origins else view


def warning_views(card: ev.ApprovalRequested, context: RowContext) -> list[QWidget]:
    views: list[QWidget] = []
    alarms: list[QWidget] = []
    for warning in filter(None, (card.notice, *card.preview.warnings)):
        suspects = (x for x in card.origins if x.suspect)
        origin = next((x for x in suspects if warning.startswith(f"{shorten(x.value, 200)} came from")), None)
        if origin is None:
            views.append(Label(warning, "warning", wrap=True))
        else:
            inside = down(
                Label(warning, "alarm", wrap=True), _origin(origin, context), gap=4, pad=(12, 9, 12, 9)
            )
            alarms.append(box(inside, "suspect"))
    return views + alarms


def checklist(plan: Json, theme: Theme) -> QWidget:
    """`plan` has passed the tool's schema."""
    layout = down(gap=5)
    for number, step in enumerate(plan["steps"], 1):
        done = number in plan.get("done", ())
        mark, words = Glyph("done" if done else "open"), Label(step, "muted" if done else "", wrap=True)
        words.setAccessibleName(f"{'Done' if done else 'To do'}: {words.text()}")
        row = across()
        row.addWidget(mark, 0, Qt.AlignmentFlag.AlignTop)
        row.addWidget(words, 1)
        layout.addLayout(row)
    if notes := plan.get("notes"):
        layout.addWidget(view := paragraphs(theme, f"Notes: {notes}", "Notes"))
        view.setProperty("look", "small")
    return box(layout)


def _origin(origin: Origin, context: RowContext) -> QWidget:
    layout = down(Label(f"“{origin.excerpt}”", "small", wrap=True), gap=0, pad=(8, 0, 0, 0))
    if source := context.link.conversation.calls.get(origin.call):
        show = partial(context.show_result, source, origin.value)
        name = f"Show where {shorten(origin.value, 80)} came from"
        link = Button(f"From: {shorten(title_of(source), 44)}", show, "link", name=name)
        link.setObjectName("flush")
        layout.addLayout(across(link, STRETCH))
    return box(layout, "nested")


def _script(code: str, context: RowContext) -> QWidget:
    if len(code) > 3 * MAX_CHARACTERS or code.count("\n") > 120:  # highlighting it would take several frames
        text = TextView(context.theme, "Script", max_lines=24)
        text.show_text(code)
        return text
    view = SegmentView(context.renderer, "Script")
    view.show_segment(Segment("code", code, "python"))
    return box(down(view, pad=(8, 8, 8, 8)), "script")
