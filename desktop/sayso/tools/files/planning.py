"""What the plans of the writing tools share."""

import os
import threading
from itertools import islice

from sayso.journal.blobs import digest_of
from sayso.journal.values import FileChange, FileState
from sayso.tools.changes.disk import entries_under, kind_of
from sayso.tools.changes.names import stored
from sayso.tools.changes.states import PARENT_FOLDER
from sayso.tools.contract import CallContext, ToolError
from sayso.tools.files.paths import info_of, is_inside, shown, workspace_of

ENTRY_LIMIT = 100_000
UNDO_LIMIT = 250_000_000  # bytes of undo copies for one call

Entry = tuple[str, os.stat_result]

_UMASK_LOCK = threading.Lock()


def fingerprint(*facts: object) -> str:
    return digest_of(ascii(facts).encode())


def basis_of(state: FileState) -> str:
    return fingerprint(state.kind, state.content, state.mode)


def new_file_mode() -> int:
    # The umask is read by setting it. Whatever is created in between errs on the private side.
    with _UMASK_LOCK:
        umask = os.umask(0o077)
        os.umask(umask)
    return 0o666 & ~umask


def missing_parents(path: str, context: CallContext) -> list[FileChange]:
    """The folders to make, outermost first."""
    changes = []
    folder = os.path.dirname(path)
    while folder != os.path.dirname(folder) and info_of(folder, context) is None:
        changes.append(FileChange(stored(folder), None, PARENT_FOLDER))
        folder = os.path.dirname(folder)
    require_writable(folder, context)
    return changes[::-1]


def require_writable(folder: str, context: CallContext) -> None:
    if not os.access(folder, os.W_OK | os.X_OK):
        raise ToolError(f"There is no permission to change the folder {shown(folder, context)}.")


def with_content(path: str, context: CallContext) -> list[Entry]:
    """What goes if `path` is moved or deleted: itself first, and nothing if it does not exist."""
    workspace = workspace_of(context)
    if path == workspace or is_inside(workspace, path):
        raise ToolError("The workspace itself, and a folder that holds it, cannot be moved or deleted.")
    info = info_of(path, context)
    if info is None:
        return []
    inside = list(islice(entries_under(path), ENTRY_LIMIT + 1)) if kind_of(info) == "folder" else []
    if len(inside) > ENTRY_LIMIT:
        raise ToolError(f"{shown(path, context)} holds over {ENTRY_LIMIT:,} entries. Take it part by part.")
    return [(path, info), *inside]


def total_size(entries: list[Entry]) -> int:
    return sum(info.st_size for _, info in entries if kind_of(info) == "file")


def listed(entries: list[Entry], context: CallContext, most: int = 500) -> str:
    """For a card. The outer entries come first, so that a long list still shows the whole outline."""
    outer = sorted(entries, key=lambda entry: entry[0].count(os.sep))[:most]
    rows = sorted(shown(path, context) + "/" * (kind_of(info) == "folder") for path, info in outer)
    return "\n".join(rows + ([f"and {len(entries) - most:,} more"] if len(entries) > most else []))
