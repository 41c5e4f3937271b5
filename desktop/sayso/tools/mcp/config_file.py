"""The file that --mcp-config names, and how far it is believed.

It is read once in a process, so an edit during a run starts nothing. The model can write to a
workspace, so a file in one is held to what it said when the user first named it.
"""

import os
from dataclasses import replace as with_fields
from pathlib import Path

from msgspec.structs import replace

from sayso.tools.mcp.entries import Entry, from_file
from sayso.tools.mcp.records import Records, digest


class ConfigFile:
    """Its methods block."""

    def __init__(self, path: str, workspace: str | None, records: Records) -> None:
        self.path = path
        self._records = records
        folder = Path(path).parent
        self._entries = [
            entry.starting_in(folder) for entry in from_file(Path(path), Path(workspace or folder))
        ]
        # Secrets count too: what looks like one may as well be a script or an address.
        self._digests = {entry.name: digest(entry.server.launch, entry.secrets) for entry in self._entries}

    @property
    def names(self) -> list[str]:
        return list(self._digests)

    def entries(self, workspace: str | None) -> list[Entry]:
        if workspace is None or not _passes_through(Path(self.path), workspace):
            return [with_fields(x, server=replace(x.server, confirmed=True)) for x in self._entries]
        with self._records.editing(f"file:{self.path}") as record:
            if record.confirmed is None:
                record.confirmed = self._digests
            unchanged = {name for name, _ in record.confirmed.items() & self._digests.items()}
        return [
            with_fields(x, server=replace(x.server, trusted=False, confirmed=x.name in unchanged))
            for x in self._entries
        ]

    def confirm(self, name: str) -> None:
        with self._records.editing(f"file:{self.path}") as record:
            record.confirmed = (record.confirmed or {}) | {name: self._digests[name]}


def _passes_through(path: Path, workspace: str) -> bool:
    """Whether the file, or any link on the way to it, lies in the workspace."""
    places = [path, *path.parents]
    for place in places:
        if (
            Path(os.path.realpath(place.parent), place.name)
            .as_posix()
            .casefold()
            .startswith(_inside(workspace))
        ):
            return True
        if place.is_symlink() and len(places) < 1000:
            target = place.parent / place.readlink()
            places += [step for step in (target, *target.parents) if step not in places]
    return False


def _inside(folder: str) -> str:
    return Path(folder).as_posix().casefold().rstrip("/") + "/"
