"""Opening a file that a run wrote."""

import os

from PySide6.QtWidgets import QWidget

from sayso.errors import SaysoError
from sayso.journal.state import Call
from sayso.journal.values import FileChange, FileMove
from sayso.tools.changes.names import from_stored, spelled
from sayso.ui.opening import is_document, open_file


def files_written(call: Call) -> list[str]:
    paths = []
    for change in call.finished.changes if call.finished and not call.undone else ():
        if isinstance(change, FileChange) and change.after and change.after.kind == "file":
            paths.append(from_stored(change.path))
        elif isinstance(change, FileMove) and change.state.kind == "file":
            paths.append(from_stored(change.destination))
    return [path for path in paths if f"{os.sep}.git{os.sep}" not in path]


def open_document(parent: QWidget, path: str) -> None:
    """A model made this file, so what could run is refused, and not just asked about."""
    is_marked_executable = os.path.isfile(path) and os.stat(path).st_mode & 0o111
    if not is_document(path) or os.path.islink(path) or is_marked_executable:
        name = spelled(os.path.basename(path))
        raise SaysoError(f"{name} is a link or could run as a program, so Sayso does not open it.")
    open_file(parent, path)
