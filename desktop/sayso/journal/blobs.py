"""One conversation's large values (undo copies, long results), each stored once under its hash."""

import hashlib
import io
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from sayso.errors import NO_ROOM, ROOM_ADVICE, StorageError

SYNCED_TOGETHER = 50  # each is held open meanwhile, and macOS allows a process 256 files
_SYNCING_THREADS = 16
_DIGEST = re.compile(r"[0-9a-f]{64}")


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def copy_hashing(source: BinaryIO, copy: BinaryIO) -> str:
    hasher = hashlib.sha256()
    while chunk := source.read(1 << 18):
        hasher.update(chunk)
        copy.write(chunk)
    copy.flush()
    return hasher.hexdigest()


def sync_files(files: Sequence[BinaryIO]) -> None:
    """Side by side, since the disk serves many waits at once."""
    if len(files) == 1:
        os.fsync(files[0])
        return
    with ThreadPoolExecutor(_SYNCING_THREADS) as pool:
        list(pool.map(os.fsync, files))


def sync_folder(folder: Path) -> None:
    """Make a rename in `folder` durable. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Blobs:
    """Safe to use from worker threads. A blob is on disk when `put` returns."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, digest: str) -> Path:
        if not _DIGEST.fullmatch(digest):
            raise ValueError(f"{digest!r} is not a blob digest")
        return self._folder / digest

    def bookmark(self, job: str) -> Path:
        """Where a job on these blobs notes how far it has got."""
        return self._folder / f"progress-{digest_of(job.encode())}"

    def put(self, data: bytes) -> str:
        digest = digest_of(data)
        return digest if self.path(digest).exists() else self.put_stream(io.BytesIO(data))

    def put_stream(self, source: BinaryIO) -> str:
        return self.put_streams([source])[0]

    def put_streams(self, sources: Iterable[BinaryIO]) -> list[str]:
        """Each is read to its end before the next is asked for."""
        rest, digests = iter(sources), []
        try:
            while saved := self._copy_in(islice(rest, SYNCED_TOGETHER)):
                digests += saved
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            message = f"Sayso cannot save to {self._folder.parent}: {error.strerror}. {ROOM_ADVICE}"
            raise StorageError(message) from error
        return digests

    def _copy_in(self, sources: Iterable[BinaryIO]) -> list[str]:
        digests: dict[str, str] = {}  # by temporary name
        with ExitStack() as leftovers:
            with ExitStack() as closing:
                copies: list[BinaryIO] = []
                for source in sources:
                    if not copies:
                        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                    descriptor, temporary = tempfile.mkstemp(dir=self._folder)
                    leftovers.callback(Path(temporary).unlink, missing_ok=True)
                    copies.append(closing.enter_context(open(descriptor, "wb")))
                    digests[temporary] = copy_hashing(source, copies[-1])
                sync_files(copies)
            for temporary, digest in digests.items():
                os.replace(temporary, self.path(digest))
            leftovers.pop_all()
        if digests:
            sync_folder(self._folder)
        return list(digests.values())
