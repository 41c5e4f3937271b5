"""From the path that the model gave to the place on disk, and back to a short name."""

import errno
import os
import re
import sys
import unicodedata
from pathlib import PurePath

from sayso.text import shorten, visible_line
from sayso.tools.changes.names import from_spelled, spelled
from sayso.tools.contract import CallContext, Target, ToolError
from sayso.tools.threads import explained

_PATH_LIMIT = 4096
_NOT_IN_A_PATH = re.compile("[\0\ud800-\udfff]")
_SEPARATORS = os.sep + (os.altsep or "")


def resolve(given: str, context: CallContext, *, follow: bool = True) -> str:
    """Absolute, with links resolved. Without `follow`, a link that the path ends in stays."""
    if len(given) > _PATH_LIMIT:
        raise ToolError(f"The path is longer than {_PATH_LIMIT:,} characters.")
    if _NOT_IN_A_PATH.search(given):
        raise ToolError(f"The path {shorten(given, 200)!r} has a character that no file name can hold.")
    path = _absolute(given, context)
    if sys.platform == "win32":
        _refuse_windows_specials(path, given)
    elif ("\\x" in given or not given.isascii()) and not os.path.lexists(path):
        path = _as_on_disk(path)
    folder, name = os.path.split(path.rstrip(_SEPARATORS))
    if follow or name in ("", ".", ".."):
        return _real(path)
    return os.path.join(_real(folder), name)


def _absolute(given: str, context: CallContext) -> str:
    # Only a bare ~ is the home folder: "~$report.docx" is an ordinary name.
    if given[:1] == "~" and given[1:2] in _SEPARATORS:
        given = os.path.expanduser(given)
    return os.path.join(workspace_of(context), given)


def _real(path: str) -> str:
    try:
        resolved = os.path.realpath(path)
        # At a loop, realpath gives up and takes the rest on trust, links and all.
        if resolved == path or os.path.realpath(resolved) == resolved:
            return resolved
    except RecursionError:
        pass
    raise ToolError(f"{spelled(path)} leads through a loop of links.")


def _as_on_disk(path: str) -> str:
    """Finds a name with raw bytes that a listing spelled out, or accents saved apart from its letters."""
    found, *names = PurePath(path).parts
    for name in names:
        spellings = (name, from_spelled(name), unicodedata.normalize("NFD", name))
        paths = [os.path.join(found, spelling) for spelling in spellings]
        found = next(filter(os.path.lexists, paths), paths[0])
    return found


def _refuse_windows_specials(path: str, given: str) -> None:
    """Devices and streams pass for files there, and merely resolving a share contacts its host."""
    rest = os.path.splitdrive(path)[1]
    if len(os.path.splitdrive(given)[0]) > 2 or ":" in rest or os.path.abspath(path).startswith("\\\\.\\"):
        raise ToolError(
            f"{given} is a device, stream or network path. Use a drive letter or a relative path."
        )


def workspace_of(context: CallContext) -> str:
    if context.workspace is None:
        raise ToolError("No workspace is chosen.")
    return str(context.workspace)


def names_a_folder(given: str) -> bool:
    return given.endswith(tuple(_SEPARATORS))


def is_inside(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)


def target(path: str) -> Target:
    return Target("path", spelled(path))


def named_target(given: str, context: CallContext) -> Target:
    """With the name that the call used too: a link called .env holds secrets, wherever it leads."""
    path, unresolved = resolve(given, context), os.path.abspath(_absolute(given, context))
    return Target("path", spelled(path), "" if unresolved == path else spelled(unresolved))


def shown(path: str, context: CallContext) -> str:
    """Relative inside the workspace, and always on one line."""
    workspace = workspace_of(context)
    if is_inside(path, workspace):
        path = path[len(workspace) :].lstrip(os.sep).replace(os.sep, "/")
    elif path == workspace:
        return "."
    return visible_line(spelled(path)) if "\n" in path else spelled(path)


def info_of(path: str, context: CallContext) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except FileNotFoundError:
        return None
    except OSError as error:
        if error.errno == errno.ENOTDIR:
            blocker = next(parent for parent in PurePath(path).parents if os.path.lexists(parent))
            raise ToolError(f"{shown(str(blocker), context)} is a file, so nothing is inside it.") from None
        raise explained(error) from error


def existing(path: str, context: CallContext) -> os.stat_result:
    info = info_of(path, context)
    if info is None:
        raise ToolError(f"{shown(path, context)} does not exist. list_files shows what does.")
    return info
