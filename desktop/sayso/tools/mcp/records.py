"""What Sayso remembers about servers, in its data folder. Every method blocks."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from sayso.errors import SaysoError
from sayso.journal.values import Json
from sayso.settings.file import write_text
from sayso.settings.folders import make_private
from sayso.settings.servers import Era


class Record(msgspec.Struct, omit_defaults=True):
    """Filed under a server's name, as rules are, or under a config file's path."""

    seen: dict[str, Json] = {}  # tool → its definition when the user last saw it
    eras: dict[str, Era] = {}  # tool → the only protocol era in which it can ask its questions
    confirmed: dict[str, str] | None = None  # of a config file: server → the digest of its entry
    damaged: bool = False  # so nothing can be taken for a first sight


class Records:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def editing(self, name: str) -> Iterator[Record]:
        from filelock import FileLock

        path = self.folder / f"{digest(name)[:24]}.json"
        try:
            make_private(self.folder)
            with FileLock(self.folder / "lock"):
                record = _read(path)
                before = msgspec.json.encode(record)
                yield record
                if (after := msgspec.json.encode(record)) != before:
                    write_text(path, after.decode())
        except OSError as error:
            raise SaysoError(f"Sayso cannot use its folder {self.folder}: {error.strerror}.") from error

    def forget(self, name: str) -> None:
        with self.editing(name) as record:
            record.seen, record.eras, record.damaged = {}, {}, False


def _read(path: Path) -> Record:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Record)
    except FileNotFoundError:
        return Record()
    except msgspec.DecodeError:
        return Record(confirmed={}, damaged=True)


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()
