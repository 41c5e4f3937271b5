"""Where a local model's GGUF file is, and getting it from Hugging Face."""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sayso.errors import SaysoError
from sayso.text import shorten, size_text

# Chosen for tool calling at a size that runs in 8 GB of memory. See docs/local-model.md.
DEFAULT = "Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf"
_ON_THE_HUB = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf)", re.ASCII)


@dataclass(frozen=True)
class Weights:
    path: Path
    repository: str = ""  # empty: a file of the user's
    file: str = ""

    @property
    def partial(self) -> Path:
        return self.path.with_name(f"{self.path.name}.partial")


@dataclass(frozen=True)
class Remote:
    url: str
    size: int
    sha256: str


def weights_of(model: str, folder: Path) -> Weights:
    """`model` is "local", "local:OWNER/REPOSITORY/FILE.gguf" or "local:" and an absolute path."""
    source = os.path.expanduser(model.partition(":")[2]) or DEFAULT
    if os.path.isabs(source):
        return Weights(Path(source))
    if match := _ON_THE_HUB.fullmatch(source):
        return Weights(folder / source, match[1], match[2])
    raise SaysoError(
        f"{shorten(source, 100)} is neither a GGUF file on this computer nor OWNER/REPOSITORY/FILE.gguf."
    )


def check_is_gguf(path: Path) -> None:
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise SaysoError(f"{path} is not a GGUF model file.")
    except OSError as error:
        raise SaysoError(f"The model {path} cannot be read: {error.strerror}.") from None


def require_space(folder: Path, needed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(folder).free) < needed + 200_000_000:
        raise SaysoError(
            f"This needs {size_text(needed)} of disk space in {folder}, and {size_text(free)} is free."
        )


def look_up(weights: Weights) -> Remote:
    """Blocks."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    url = hf_hub_url(weights.repository, weights.file, endpoint=os.environ.get("HF_ENDPOINT"))
    try:
        found = get_hf_file_metadata(url, token=False, timeout=20)
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else shorten(str(error).partition("\n")[0], 200)
        raise SaysoError(
            f"Hugging Face did not give {weights.file} of {weights.repository} ({cause}). "
            "Check the name and the connection, or download the file yourself and choose it from disk."
        ) from None
    return Remote(url, found.size or 0, found.etag or "")


async def download(weights: Weights, remote: Remote, report: Callable[[int], None]) -> None:
    """Cancelling keeps what has come, and the next call goes on from there."""
    import httpx2

    partial = weights.partial
    partial.parent.mkdir(parents=True, exist_ok=True)
    done = partial.stat().st_size if partial.exists() else 0
    try:
        if not 0 < done == remote.size:
            headers = {"Accept-Encoding": "identity"} | (
                {"Range": f"bytes={done}-"} if done < remote.size else {}
            )
            async with (
                httpx2.AsyncClient(follow_redirects=True, timeout=60) as client,
                client.stream("GET", remote.url, headers=headers) as response,
            ):
                response.raise_for_status()
                done = done if response.status_code == 206 else 0
                with partial.open("ab" if done else "wb") as file:
                    async for chunk in response.aiter_bytes():
                        done += file.write(chunk)
                        report(done)
    except (httpx2.HTTPError, OSError) as error:
        cause = shorten(str(error).partition(" for url")[0], 200) or "no answer"
        raise SaysoError(f"The download stopped ({cause}). Start it again to go on from there.") from None
    if not await asyncio.to_thread(_is_intact, partial, remote):
        partial.unlink()
        raise SaysoError("The downloaded model is not the file that Hugging Face lists. Start again.")
    partial.replace(weights.path)


def _is_intact(path: Path, remote: Remote) -> bool:
    if remote.size not in (0, path.stat().st_size):
        return False
    with path.open("rb") as file:
        # Only large files are listed with their SHA-256.
        return len(remote.sha256) != 64 or hashlib.file_digest(file, "sha256").hexdigest() == remote.sha256
