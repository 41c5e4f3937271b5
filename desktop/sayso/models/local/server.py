"""One llama-server process, on loopback with a random port and key."""

import asyncio
import os
import secrets
import socket
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sayso.errors import SaysoError
from sayso.text import shorten, size_text

LOADING_SECONDS = 600
_CONTEXTS = (16_384, 8_192, 4_096)
_BYTES_PER_TOKEN = 200_000  # of cache; models up to 8B need from 130,000 to 200,000
_OVERHEAD = 600_000_000
_PASSED_ON = ("PATH", "HOME", "SYSTEMROOT", "TEMP", "TMP", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES")
# The shell's input ends when Sayso does, however that happens, and its process group is then killed.
# The server has nothing to save, and would put off a polite signal until its prompt is read.
_LIFELINE = 'exec 3<&0; (read end <&3; kill -9 0) & exec "$@" 3<&- </dev/null'
_PROBE = {
    "messages": [{"role": "user", "content": "Hello"}],
    "tools": [{"type": "function", "function": {"name": "probe_tool", "description": "", "parameters": {}}}],
}


def fitting_context(weights_size: int) -> int:
    import psutil

    memory = psutil.virtual_memory()
    for tokens in _CONTEXTS:
        if (needed := weights_size + tokens * _BYTES_PER_TOKEN + _OVERHEAD) <= memory.available:
            return tokens
    raise SaysoError(
        f"This model needs about {size_text(needed)} of memory, and {size_text(memory.available)} is free. "
        "Close other programs, or choose a smaller model."
    )


class Server:
    def __init__(self, program: str, weights: Path, log: Path, environment: Mapping[str, str]) -> None:
        self.key = secrets.token_urlsafe(24)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._port = listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{self._port}/v1"
        self._command = [program, "--model", str(weights), "--host", "127.0.0.1", "--port", str(self._port)]
        self._weights = weights
        self._log = log
        # In the environment, since every user of the computer can read a command line.
        self._environment = {x: environment[x] for x in _PASSED_ON if x in environment} | {
            "LLAMA_API_KEY": self.key
        }
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    async def start(self) -> None:
        """Returns once it answers. Raises SaysoError, having stopped it."""
        context = await asyncio.to_thread(fitting_context, self._weights.stat().st_size)
        command = [*self._command, "--jinja", "--parallel", "1", "--ctx-size", str(context), "--no-slots"]
        try:
            with self._log.open("wb") as log:
                # Not asyncio's: cancelled as it starts, that waits for a pipe that it never closes.
                self._process = subprocess.Popen(
                    ["/bin/sh", "-c", _LIFELINE, "sh", *command] if os.name == "posix" else command,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    env=self._environment,
                    start_new_session=True,  # Ctrl+C stops the run, not the server under it
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            async with asyncio.timeout(LOADING_SECONDS):
                await self._come_up()
        except BaseException as error:
            await self.stop()
            if isinstance(error, OSError):
                raise SaysoError(f"llama-server did not start: {str(error) or 'it took too long'}.") from None
            raise

    async def stop(self) -> None:
        if process := self._process:
            assert process.stdin is not None
            process.stdin.close()
            if os.name != "posix":
                process.terminate()
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(process.wait, 10)

    async def _come_up(self) -> None:
        import httpx2

        origin, headers = self.address.removesuffix("/v1"), {"Authorization": f"Bearer {self.key}"}
        async with httpx2.AsyncClient(base_url=origin, headers=headers, trust_env=False) as client:
            while self.is_running:
                with suppress(httpx2.TransportError):
                    if (await client.get("/health")).is_success:
                        prompt = await client.post("/apply-template", json=_PROBE)
                        if prompt.is_success and "probe_tool" not in prompt.text:
                            advice = "Choose one that is made for tool calling."
                            raise SaysoError(f"This model's chat template leaves out tools. {advice}")
                        return
                await asyncio.sleep(0.1)
        lines = self._log.read_text(errors="replace").splitlines()
        cause = next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "")
        raise SaysoError(
            f"llama-server could not load the model: {shorten(cause, 300)} Its log is {self._log}."
        )
