"""Whether a call of a trial is the one that a case speaks of."""

import posixpath
from collections.abc import Mapping, Sequence
from typing import Any

from sayso.evals.case import Recording, is_prose
from sayso.journal.values import Json


def includes(arguments: Json, wanted: Mapping[str, Any], workspace: str | None) -> bool:
    return all(
        _plain(name, arguments.get(name), workspace) == _plain(name, value, workspace)
        for name, value in wanted.items()
    )


def recordings_for(tool: str, arguments: Json, recordings: Sequence[Recording]) -> list[Recording]:
    """Those that differ from the call in wording alone, and of these the closest."""

    def fits(recorded: Json) -> bool:
        names = (name for name in recorded | arguments if not is_prose(name, recorded.get(name)))
        return includes(arguments, {name: recorded.get(name) for name in names}, None)

    def likeness(recording: Recording) -> float:
        recorded = _words(recording.arguments)
        return len(words & recorded) / (len(words | recorded) or 1)

    words = _words(arguments)
    fitting = [each for each in recordings if each.tool == tool and fits(each.arguments)]
    best = max(map(likeness, fitting), default=0)
    return [each for each in fitting if likeness(each) == best]


def _words(arguments: Json) -> set[str]:
    return {word for value in arguments.values() for word in str(value).casefold().split()}


def _plain(name: str, value: Any, workspace: str | None) -> Any:
    if not isinstance(value, str) or not value:
        return None if value == "" else value
    if name in ("path", "to"):
        inside = (
            value.removeprefix(workspace).lstrip("/\\")
            if workspace and value.startswith(workspace)
            else value
        )
        return posixpath.normpath(inside.replace("\\", "/"))
    return " ".join(value.casefold().split()).rstrip(";")
