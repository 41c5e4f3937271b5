"""Real MCP servers and the conformance suite, installed at pinned versions into .tools/ in the checkout.

    entry = everything_server()   # {"command": …, "args": […]}, as in an `mcpServers` file

The first call downloads, so give such a test a long `pytest.mark.timeout`.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from filelock import FileLock

from tests.support.programs import CACHE, conda_programs

EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31"
CONFORMANCE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
TIME = "mcp-server-time==2026.10.19"


def everything_server(*arguments):
    return node_command(EVERYTHING, *arguments)


def conformance_suite(*arguments):
    return node_command(CONFORMANCE, *arguments)


def time_server():
    def install(folder):
        _run(sys.executable, "-m", "venv", "--without-pip", folder)
        installer = [uv, "pip"] if (uv := shutil.which("uv", path=Path(sys.executable).parent)) else None
        if installer:
            _run(*installer, "install", "--compile-bytecode", "--python", _python_in(folder), TIME)
        else:
            _run(sys.executable, "-m", "pip", "--python", _python_in(folder), "install", TIME)

    python = _python_in(_installed(TIME, install))
    return {"command": str(python), "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}


def node_command(package, *arguments):
    """Whatever it listens on is confined to loopback."""

    def install(folder):
        path = f"{_node().parent}{os.pathsep}{os.environ['PATH']}"
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"]
        _run(shutil.which("npm", path=path), "install", *flags, "--prefix", folder, package, PATH=path)

    program = _installed(package, install) / "node_modules" / package.rpartition("@")[0] / "dist" / "index.js"
    preload = Path(__file__).with_name("loopback.cjs")
    return {"command": str(_node()), "args": ["--require", str(preload), str(program), *arguments]}


@cache
def _node():
    return Path(shutil.which("node", path=conda_programs("nodejs 26.*")))


def _python_in(folder):
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _installed(package, install):
    folder = CACHE.with_name("mcp") / hashlib.sha256(f"{CACHE}{package}".encode()).hexdigest()[:12]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "finished").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / "finished").write_text(package)
    return folder


def _run(*command, **variables):
    subprocess.run(command, check=True, env=os.environ | variables, stdin=subprocess.DEVNULL)
