"""Where an installed skill came from. The record is a hidden file in its folder."""

from pathlib import Path

import msgspec

_RECORD = ".origin.json"


class Origin(msgspec.Struct, frozen=True):
    source: str  # a path or a git URL
    commit: str = ""


def read_origin(folder: Path) -> Origin | None:
    try:
        return msgspec.json.decode((folder / _RECORD).read_bytes(), type=Origin)
    except OSError, msgspec.MsgspecError:
        return None


def write_origin(folder: Path, origin: Origin) -> None:
    (folder / _RECORD).write_bytes(msgspec.json.encode(origin))
