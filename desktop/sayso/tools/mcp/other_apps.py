"""Finding the servers that other apps are set up with. Nothing is started or saved."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sayso.errors import SaysoError
from sayso.tools.mcp.entries import Entry, from_file


@dataclass(frozen=True)
class Found:
    app: str
    path: Path
    entries: list[Entry]
    problem: str = ""  # why the file cannot be read


def find_in_other_apps(environment: Mapping[str, str], workspace: Path | None) -> list[Found]:
    found = []
    for app, path in dict.fromkeys(_places(environment, workspace)):
        try:
            if path.is_file() and (entries := from_file(path, workspace, may_lack_servers=True)):
                if workspace and path.is_relative_to(workspace):
                    entries = [entry.starting_in(workspace) for entry in entries]
                found.append(Found(app, path, entries))
        except (SaysoError, OSError) as error:
            found.append(Found(app, path, [], str(error)))
    return found


def _places(environment: Mapping[str, str], workspace: Path | None) -> list[tuple[str, Path]]:
    home = Path(environment.get("USERPROFILE" if sys.platform == "win32" else "HOME") or Path.home())
    if sys.platform == "win32":
        configs = Path(environment.get("APPDATA") or home / "AppData/Roaming")
    elif sys.platform == "darwin":
        configs = home / "Library/Application Support"
    else:
        configs = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    places = [
        ("Claude Desktop", configs / "Claude/claude_desktop_config.json"),
        ("Cursor", home / ".cursor/mcp.json"),
        ("VS Code", configs / "Code/User/mcp.json"),
        ("VS Code", configs / "Code/User/settings.json"),
        ("VS Code", home / ".copilot/mcp-config.json"),
    ]
    if workspace:
        places.append(("Cursor", workspace / ".cursor/mcp.json"))
        places += [("VS Code", workspace / name) for name in (".vscode/mcp.json", ".mcp.json")]
    return places
