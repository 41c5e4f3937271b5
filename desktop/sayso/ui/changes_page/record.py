"""What the journal holds about one change: its card, or else its arguments."""

from PySide6.QtWidgets import QWidget

from sayso.journal.state import Call
from sayso.ui.controls import Label
from sayso.ui.forms.arguments import arguments_view
from sayso.ui.theme import Theme
from sayso.ui.transcript.previews import preview_views


def record_of(call: Call, theme: Theme) -> list[QWidget]:
    card = call.approval
    if card is None or card.arguments != call.edit:  # then the card is not what ran
        why = "You edited the card" if card else "No card was shown"
        return [Label(f"{why}. It ran with", "field"), arguments_view(call.arguments, theme)]
    warnings = (Label(warning, "warning", wrap=True) for warning in card.preview.warnings)
    return [Label("What the card showed", "field"), *warnings, *preview_views(call, card, theme)]
