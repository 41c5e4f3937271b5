"""The sample workspace: a made-up veterinary clinic."""

import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from pathlib import Path

from sayso.errors import SaysoError
from sayso.settings.databases import Database
from sayso.settings.servers import Server
from sayso.tools.sql.addresses import file_address

SERVER_FLAG = "--clinic-server"
_COPIES = {
    "README.md": "README.md",
    "waitlist-rules.md": "waitlist-rules.md",
    "skill/SKILL.md": ".agents/skills/fill-cancellation/SKILL.md",
}


@dataclass(frozen=True)
class Sample:
    """What the settings need for it. Its skill is used once the workspace is trusted."""

    workspace: Path
    database: Database
    server: Server


def copy_sample(folder: Path) -> Sample:
    """Into a folder that is new or empty. It blocks."""
    source = files("sayso_resources").joinpath("sample")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise SaysoError(f"{folder} is not empty. Choose a new folder for the sample.")
        for name, place in _COPIES.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            (folder / place).write_bytes(source.joinpath(name).read_bytes())
        with closing(sqlite3.connect(folder / "clinic.db")) as connection:
            script = source.joinpath("clinic.sql").read_text(encoding="utf-8")
            connection.executescript(f"BEGIN;\n{script}\nCOMMIT;")
    except (OSError, sqlite3.Error) as error:
        raise SaysoError(f"The sample cannot be copied to {folder}: {error}.") from error
    return sample_at(folder)


def sample_at(folder: Path) -> Sample:
    """For a copy that is there already."""
    address = file_address(str(folder / "clinic.db"))
    # Sayso's own file is run, never one in the workspace, which the model can write to.
    program = (
        SERVER_FLAG
        if getattr(sys, "frozen", False)
        else str(files("sayso_resources") / "sample/clinic_server.py")
    )
    server = Server(name="clinic", command=sys.executable, args=(program, address.path), trusted=True)
    return Sample(folder.resolve(), Database("clinic", address.url), server)


def serve_clinic(database: str) -> int:
    """What `SERVER_FLAG` runs, since a frozen app has no interpreter to start."""
    import_module("sayso_resources.sample.clinic_server").serve(database)
    return 0
