"""One conversation's large values (undo copies, long results), each stored once under its hash."""

import hashlib
import io
import os
import re
import tempfile
from pathlib import Path
from typing import BinaryIO

from sayso.errors import NO_ROOM, ROOM_ADVICE, StorageError

_DIGEST = re.compile(r"[0-9a-f]{64}")


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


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
        try:
            return self._copy_in(source)
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            message = f"Sayso cannot save to {self._folder.parent}: {error.strerror}. {ROOM_ADVICE}"
            raise StorageError(message) from error

    def _copy_in(self, source: BinaryIO) -> str:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        hasher = hashlib.sha256()
        descriptor, temporary = tempfile.mkstemp(dir=self._folder)
        try:
            with open(descriptor, "wb") as copy:
                while chunk := source.read(1 << 20):
                    hasher.update(chunk)
                    copy.write(chunk)
                copy.flush()
                os.fsync(descriptor)
            os.replace(temporary, self.path(hasher.hexdigest()))
        except BaseException:
            os.unlink(temporary)
            raise
        sync_folder(self._folder)
        return hasher.hexdigest()
