"""The child process that holds the embedding model. It lives as long as its standard input is open."""

import hashlib
import os
import sqlite3
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from sayso.knowledge.search import model
from sayso.knowledge.search.model import Request, Status
from sayso.knowledge.search.process import open_channel

MOST_CACHED = 40_000  # vectors of 1.5 KB


def serve(cache_path: str) -> int:
    requests, tell = open_channel()
    try:
        embed = _load(_fetch(tell))
        cache = _Cache(Path(cache_path))
        tell(Status("ready"))
        while True:
            tell(cache.vectors(msgspec.json.decode(requests.get(), type=Request), embed))
    except Exception as error:
        tell(Status("unavailable", reason=str(error) or type(error).__name__))
        return 1


def _fetch(tell: Callable[[Status], None]) -> dict[str, str]:
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import tqdm

    # Mirrors have this set to decades, to mean no limit, which overflows the HTTP client's wait.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)
    paths: dict[str, str] = {}

    def report(received: int) -> None:
        done = sum(model.FILE_SIZES[name] for name in paths) + received
        tell(Status("downloading", done, sum(model.FILE_SIZES.values())))

    class Progress(tqdm):
        received = 0

        def update(self, n: Any = 1) -> None:
            self.received += n
            report(self.received)

    for name, size in model.FILE_SIZES.items():
        path = try_to_load_from_cache(model.REPOSITORY, name, revision=model.REVISION)
        if not isinstance(path, str) or os.path.getsize(path) != size:
            report(0)
            try:
                path = hf_hub_download(
                    model.REPOSITORY,
                    name,
                    revision=model.REVISION,
                    token=False,
                    tqdm_class=Progress,
                    force_download=isinstance(path, str),
                )
            except Exception as error:
                raise OSError(f"it could not be downloaded ({error.__cause__ or error})") from error
        paths[name] = path
    return paths


def _load(paths: dict[str, str]) -> Callable[[str], bytes]:
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    onnxruntime.disable_telemetry_events()
    tokenizer = Tokenizer.from_file(paths[model.TOKENIZER])
    tokenizer.padding, tokenizer.truncation = None, Truncation(model.MOST_TOKENS)
    encode = tokenizer.compile().encode
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the other cores are for the window and a local model
    session = onnxruntime.InferenceSession(paths[model.WEIGHTS], options, providers=["CPUExecutionProvider"])

    # One text at a time: a quantised model scales a batch as a whole, so its members change each other.
    def embed(text: str) -> bytes:
        ids = np.array([encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        return bytes((mean / np.linalg.norm(mean)).astype(np.float32))

    return embed


class _Cache:
    """Vectors by the hash of their text. When it cannot be used, they are worked out again."""

    def __init__(self, path: Path) -> None:
        try:
            self._database = self._open(path)
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):  # damaged, rather than busy
                with suppress(OSError):
                    path.unlink()
            self._database = self._open(":memory:")

    @staticmethod
    def _open(path: Path | str) -> sqlite3.Connection:
        database = sqlite3.connect(path, timeout=1)
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB UNIQUE, vector BLOB)")
        return database

    def vectors(self, request: Request, embed: Callable[[str], bytes]) -> bytes:
        digests = [hashlib.sha256(f"{model.REVISION}{text}".encode()).digest() for text in request.texts]
        known: dict[bytes, bytes] = {}
        with suppress(sqlite3.Error):
            marks = ",".join("?" * len(digests))
            known.update(self._database.execute(f"SELECT * FROM vectors WHERE digest IN ({marks})", digests))
        texts = dict(zip(digests, request.texts, strict=True))
        new = {digest: embed(text) for digest, text in texts.items() if digest not in known}
        if new and request.keep:
            with suppress(sqlite3.Error), self._database:
                self._database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
                oldest = "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?"
                self._database.execute(oldest, (MOST_CACHED,))
        known |= new
        return b"".join(known[digest] for digest in digests)


if __name__ == "__main__":
    raise SystemExit(serve(sys.argv[1]))
