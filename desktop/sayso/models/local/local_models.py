"""Getting a local model ready, and serving it on demand. Nothing is downloaded without `fetch`."""

import asyncio
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sayso import conda
from sayso.errors import SaysoError
from sayso.models.local.server import Server, fitting_context
from sayso.models.local.weights import (
    Remote,
    Weights,
    check_is_gguf,
    download,
    look_up,
    require_space,
    weights_of,
)
from sayso.text import shorten, size_text

if TYPE_CHECKING:
    from rattler import RepoDataRecord

_SPEC = "llama.cpp" if sys.platform == "darwin" else "llama.cpp * cpu*"  # the Mac build uses Metal
_UNPACKED = 6  # a package's size on disk, with its cache, over its size as downloaded


@dataclass(frozen=True)
class Needs:
    """What has to be downloaded first."""

    weights: Weights
    remote: Remote | None
    packages: list[RepoDataRecord]

    @property
    def model_bytes(self) -> int:
        partial = self.weights.partial
        return (
            max(self.remote.size - (partial.stat().st_size if partial.exists() else 0), 0)
            if self.remote
            else 0
        )

    @property
    def program_bytes(self) -> int:
        return sum(package.size or 0 for package in self.packages)

    @property
    def description(self) -> str:
        """Empty when nothing is missing."""
        parts = (
            [f"{self.weights.file} from Hugging Face ({size_text(self.model_bytes)})"] if self.remote else []
        )
        if self.packages:
            parts.append(f"llama.cpp from conda-forge ({size_text(self.program_bytes)})")
        return f"Sayso will download {' and '.join(parts)}." if parts else ""


@dataclass(frozen=True)
class Progress:
    what: str
    done: int = 0
    total: int = 0  # 0: not known


class LocalModels:
    def __init__(self, data_folder: Path, environment: Mapping[str, str]) -> None:
        self.folder = data_folder / "local"
        self._environment = environment
        self._serving: tuple[Path, Server] | None = None
        self._starting = asyncio.Lock()

    def program(self) -> str | None:
        """The one on PATH first: a build for this processor is about twice as fast as conda-forge's."""
        installed = conda.programs_in(self.folder / "llama.cpp")
        found = (
            shutil.which("llama-server", path=x) for x in (self._environment.get("PATH"), installed) if x
        )
        return next(filter(None, found), None)

    async def needs(self, model: str) -> Needs:
        """Also checks the disk and the memory. Raises SaysoError."""
        weights, packages = weights_of(model, self.folder), []
        remote = None
        if weights.repository and not weights.path.exists():
            remote = await asyncio.to_thread(look_up, weights)
        else:
            check_is_gguf(weights.path)
        if not self._is_serving(weights):
            await asyncio.to_thread(fitting_context, remote.size if remote else weights.path.stat().st_size)
        if self.program() is None:
            try:
                packages = await conda.packages_for([_SPEC])
            except Exception as error:
                raise _no_program(error) from None
        needs = Needs(weights, remote, packages)
        if needs.description:
            require_space(self.folder, needs.model_bytes + needs.program_bytes * _UNPACKED)
        return needs

    async def fetch(self, needs: Needs, report: Callable[[Progress], None]) -> None:
        """Cancel it at any time. The model's download resumes where it stopped."""
        from filelock import FileLock, Timeout

        try:
            with FileLock(self.folder / "download.lock", blocking=False):
                if needs.packages:
                    await self._install(needs, report)
                if (remote := needs.remote) and not needs.weights.path.exists():
                    what = f"Downloading {needs.weights.file}"
                    await download(
                        needs.weights, remote, lambda done: report(Progress(what, done, remote.size))
                    )
        except Timeout:
            raise SaysoError("Another Sayso process is downloading a model. Wait for it to finish.") from None
        check_is_gguf(needs.weights.path)

    async def serve(self, model: str) -> Server:
        """The running server, started if need be. It holds one model at a time."""
        weights = weights_of(model, self.folder)
        async with self._starting:
            if self._serving is None or not self._is_serving(weights):
                program = self.program()
                if program is None or (weights.repository and not weights.path.exists()):
                    raise SaysoError(
                        "The model for this computer is not downloaded yet. Set it up in Settings."
                    )
                check_is_gguf(weights.path)
                await self.close()
                self.folder.mkdir(parents=True, exist_ok=True)
                server = Server(program, weights.path, self.folder / "server.log", self._environment)
                await server.start()
                self._serving = (weights.path, server)
            return self._serving[1]

    async def close(self) -> None:
        if serving := self._serving:
            self._serving = None
            await serving[1].stop()

    def _is_serving(self, weights: Weights) -> bool:
        return self._serving is not None and self._serving[0] == weights.path and self._serving[1].is_running

    async def _install(self, needs: Needs, report: Callable[[Progress], None]) -> None:
        report(Progress("Installing llama.cpp"))
        try:
            await conda.install(needs.packages, self.folder / "llama.cpp", cache=self.folder / "packages")
        except Exception as error:
            raise _no_program(error) from None
        await asyncio.to_thread(shutil.rmtree, self.folder / "packages", ignore_errors=True)


def _no_program(error: Exception) -> SaysoError:
    advice = "Check the connection, or put llama-server on your PATH."
    return SaysoError(f"llama.cpp could not be had from conda-forge ({shorten(str(error), 200)}). {advice}")
