"""The copies of API documents in the data folder. A document changes for Sayso only when it is reloaded."""

import asyncio
import os
from pathlib import Path

import msgspec

from sayso.errors import SaysoError
from sayso.journal.blobs import digest_of
from sayso.settings.file import write_text
from sayso.tools.changes.disk import open_regular
from sayso.tools.openapi.catalogue import Catalogue, read_catalogue
from sayso.tools.openapi.document import MAX_BYTES
from sayso.tools.web.addresses import normal_url
from sayso.tools.web.http import Http

_DOWNLOAD_SECONDS = 60.0

Stamp = tuple[int, int] | None


async def read_source(source: str, http: Http) -> Catalogue:
    if "://" not in source:
        return await asyncio.to_thread(_read_file, source)
    url, response = await http.follow(normal_url(source), max_bytes=MAX_BYTES, seconds=_DOWNLOAD_SECONDS)
    if not response.ok:
        raise SaysoError(
            f"{url} answered {response.status_text}. You can save the document and give the file."
        )
    return await asyncio.to_thread(read_catalogue, response.body, source, url)


def _read_file(source: str) -> Catalogue:
    path = os.path.expanduser(source)
    if not os.path.isabs(path):  # it would be looked for in a workspace
        raise SaysoError(f"Give the document's URL or its full path, not {source}.")
    try:
        with open_regular(os.path.realpath(path)) as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise SaysoError(f"{source} cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    return read_catalogue(content, source)


class Copies:
    """Every method but `stamp` blocks."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def stamp(self, name: str) -> Stamp:
        try:
            status = self._path(name).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def read(self, name: str) -> Catalogue | None:
        try:
            return msgspec.json.decode(self._path(name).read_bytes(), type=Catalogue)
        except FileNotFoundError:
            return None
        except (OSError, msgspec.MsgspecError) as error:
            raise SaysoError("Sayso's copy of its document cannot be read. Reload it.") from error

    def write(self, name: str, catalogue: Catalogue) -> None:
        try:
            write_text(self._path(name), msgspec.json.encode(catalogue).decode())
        except OSError as error:
            raise SaysoError(f"Sayso cannot use its folder {self._folder}: {error.strerror}.") from error

    def remove(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self._folder / f"{digest_of(name.encode())[:24]}.document.json"
