"""Other agents to measure beside ours. They are installed once, into the user's cache folder."""

import os
import platform
import shlex
import shutil
import subprocess
import sys

import platformdirs

from tests.bench.engine import HERE, NOTES_SERVER, Client

CACHE = platformdirs.user_cache_path("sayso-bench")
LANGGRAPH, AGENTS, GOOSE = "LangGraph 1.3.6", "OpenAI Agents 0.30.0", "Goose 1.52.0"
_PYTHON_PACKAGES = (
    "langgraph==1.3.6",
    "langgraph-checkpoint-sqlite==3.2.0",
    "langchain==1.7.1",
    "langchain-openai==1.8.11",
    "openai-agents==0.30.0",
)
_GOOSE_PACKAGE = "@aaif/goose-binary-linux-x64"
_QUIET = {
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "GOOSE_TELEMETRY_OFF": "1",
    "GOOSE_TELEMETRY_ENABLED": "false",
}
# Like the others, Goose then sends the full history and asks the model for nothing but steps.
_GOOSE_SETTINGS = {
    "GOOSE_MODE": "auto",
    "GOOSE_DISABLE_KEYRING": "1",
    "GOOSE_DISABLE_SESSION_NAMING": "true",
    "GOOSE_TOOL_PAIR_SUMMARIZATION": "false",
    "GOOSE_CONTEXT_LIMIT": "10000000",
    "OPENAI_API_KEY": "none",
}


class NotInstalled(Exception):
    pass


def _environment(home, address):
    """Nothing of the user's. The timing server is also the proxy, and refuses any other request."""
    server = address.removesuffix("/v1")
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    proxies = {"HTTP_PROXY": server, "HTTPS_PROXY": server, "NO_PROXY": "127.0.0.1"}
    homes = dict.fromkeys(("HOME", "USERPROFILE"), str(home))
    return kept | homes | proxies | _QUIET | _GOOSE_SETTINGS | {"OPENAI_HOST": server}


def _install(program, *arguments):
    found = shutil.which(program)
    if found is None:
        raise NotInstalled(f"it needs {program}")
    if subprocess.run([found, *map(str, arguments)], stdout=subprocess.DEVNULL).returncode:
        raise NotInstalled(f"{program} could not install it")


def _framework(name, script_name):
    folder = CACHE / "python"
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        _install(sys.executable, "-m", "venv", folder)
    _install(python, "-m", "pip", "install", "--quiet", *_PYTHON_PACKAGES)
    script = [str(python), "-I", str(HERE / "peer_agents.py"), script_name]
    return Client(name, lambda address, steps, _: [*script, address, str(steps)], environment=_environment)


def _goose():
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise NotInstalled("it needs Linux on x86-64")
    folder, version = CACHE / "goose", GOOSE.split()[-1]
    program = folder / "node_modules" / _GOOSE_PACKAGE / "bin" / "goose"
    if not program.exists():
        flags = ("--ignore-scripts", "--no-audit", "--no-update-notifier", "--prefix", folder)
        _install("npm", "install", *flags, f"{_GOOSE_PACKAGE}@{version}")

    def command(address, steps, workspace):
        model = ["--provider", "openai", "--model", "timing", "--max-turns", str(steps + 1)]
        tools = ["--no-profile", "--with-extension", f"notes:{shlex.join(NOTES_SERVER)}"]
        return [str(program), "run", "--text", "Read the notes.", *model, *tools]

    return Client(GOOSE, command, "notes__read", _environment)


# Each installs its peer if need be, and raises NotInstalled if it cannot.
PEERS = {
    LANGGRAPH: lambda: _framework(LANGGRAPH, "langgraph"),
    AGENTS: lambda: _framework(AGENTS, "agents"),
    GOOSE: _goose,
}
