"""A real model behind llama.cpp, for the tests that ask for `real_model`. They are opt-in:

    SAYSO_TEST_GGUF=model.gguf python3 packaging/check.py tests/real_model -n0

convert.py makes such a file. `llama-server` comes from PATH, or else from conda-forge.
"""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest

from tests.support.programs import conda_programs

LOADING_SECONDS = 300


@dataclass(frozen=True)
class RealModel:
    url: str
    name: str

    @property
    def options(self):
        return ["--base-url", self.url, "--model", self.name]


@pytest.fixture(scope="session")
def real_model(tmp_path_factory):
    """A first token can take minutes on a CPU, so mark the test with a long `timeout`."""
    if not (named := os.environ.get("SAYSO_TEST_GGUF")):
        pytest.skip("SAYSO_TEST_GGUF names no model file")
    weights = Path(named).expanduser().resolve()
    if not weights.is_file():
        pytest.fail(f"SAYSO_TEST_GGUF names {weights}, which is not a file.", pytrace=False)
    port = _free_port()
    address = f"http://127.0.0.1:{port}"
    log = tmp_path_factory.mktemp("llama") / "server.log"
    listening = ["--host", "127.0.0.1", "--port", str(port), "--alias", weights.stem]
    behaviour = ["--jinja", "--ctx-size", "8192", "--parallel", "1", "--temp", "0", "--predict", "512"]
    command = [_llama_server(), "--model", weights, *listening, *behaviour]
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as server,
    ):
        try:
            if not _comes_up(server, address):
                pytest.fail(f"llama-server did not start:\n{log.read_text(errors='replace')[-2000:]}")
            yield RealModel(f"{address}/v1", weights.stem)
        finally:
            server.kill()


def _llama_server():
    return shutil.which("llama-server") or shutil.which(
        "llama-server", path=conda_programs("llama.cpp * cpu*")
    )


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _comes_up(server, address):
    deadline = time.monotonic() + LOADING_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if httpx2.get(f"{address}/health", trust_env=False).is_success:
                return True
        time.sleep(0.2)
    return False
