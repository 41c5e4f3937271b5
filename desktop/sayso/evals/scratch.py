"""The folder and the settings in which one trial runs."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sayso.agent.attachments import Enclosure
from sayso.errors import SaysoError
from sayso.evals.sample import copy_sample
from sayso.evals.shelf import Stored
from sayso.settings.file import SettingsFile
from sayso.settings.schema import Settings, Workspace
from sayso.tools.sql.addresses import file_address

WORKSPACE, DATABASES, ATTACHED = "workspace", "databases", "attached"  # in a case's folder and in a copy


@dataclass(frozen=True)
class Scratch:
    root: Path
    sqlite: dict[str, Path]
    enclosures: list[Enclosure]

    @property
    def workspace(self) -> Path:
        return self.root / WORKSPACE

    def urls(self, recorded: tuple[str, ...]) -> dict[str, str]:
        # A recorded one has a name, so that the tools offer it, and an address at which nothing listens.
        nowhere = f"postgresql:///recorded?host={os.devnull}"
        return dict.fromkeys(recorded, nowhere) | {
            x: file_address(str(y)).url for x, y in self.sqlite.items()
        }


def lay_out(stored: Stored, root: Path) -> Scratch:
    """It blocks."""
    case, folder = stored.case, stored.folder
    sqlite = {name: root / place for name, place in case.databases.items()}
    try:
        if case.start == "sample":
            sqlite[copy_sample(root / WORKSPACE).database.name] = root / WORKSPACE / "clinic.db"
        (root / WORKSPACE).mkdir(exist_ok=True)
        for part in (WORKSPACE, DATABASES, ATTACHED):
            if folder and (folder / part).is_dir() and not (folder / part).is_symlink():
                shutil.copytree(folder / part, root / part, ignore=_links, dirs_exist_ok=True)
        if missing := [name for name, path in sqlite.items() if not path.is_file()]:
            raise SaysoError(f"The case {case.name} lacks the file of its database {missing[0]}.")
        enclosures = []
        for each in case.attachments:
            data = (root / each.file).read_bytes()
            content = data if each.media_type.startswith("image/") else data.decode()
            enclosures.append(Enclosure(each.name, content, each.media_type))
    except (OSError, UnicodeDecodeError) as error:
        raise SaysoError(f"The files of the case {case.name} cannot be copied: {error}.") from error
    return Scratch(root, sqlite, enclosures)


def _links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_symlink()]


class TrialSettings(SettingsFile):
    """The user's limits, guardrails and refusals, without their permissions or connections."""

    def __init__(self, real: SettingsFile, workspace: Workspace) -> None:
        super().__init__(real.path.parent)
        settings = real.read()
        self._fixed = replace(
            settings,
            rules=tuple(x for x in settings.rules if x.action != "allow" and not x.conversation),
            workspaces=(workspace,),
            servers=(),
            apis=(),
            databases=(),
        )

    def read(self) -> Settings:
        return self._fixed

    def update(self, **fields: Any) -> None:
        raise SaysoError("A trial cannot change the settings.")
