"""What the skill folders hold at one moment."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sayso.knowledge.skills.format import Skill, SkillError, read_skill, read_text

CONVENTIONAL_FOLDERS = (".agents/skills", ".claude/skills")
GUIDE = "AGENTS.md"

Place = Literal["workspace", "installed", "user"]


@dataclass(frozen=True, slots=True)
class Found:
    path: Path  # as it is listed, which may be a link
    place: Place
    skill: Skill | None = None
    problem: str = ""  # why there is no skill


@dataclass(frozen=True, slots=True)
class Shelf:
    found: tuple[Found, ...] = ()  # of two with one name, the earlier is used
    guide: str = ""  # the text of AGENTS.md
    guide_problem: str = ""


def read_shelf(workspace: Path | None, installed: Path, user_folders: Sequence[Path]) -> Shelf:
    """Blocks. The workspace is read whether or not it is trusted."""
    # In a workspace that is the home folder, these are still the user's own.
    own = [workspace / name for name in CONVENTIONAL_FOLDERS] if workspace else []
    found = [x for folder in own if folder not in user_folders for x in _scan(folder, "workspace", workspace)]
    found += _scan(installed, "installed")
    found += (x for folder in user_folders for x in _scan(folder, "user"))
    if workspace is None or not os.path.lexists(workspace / GUIDE):
        return Shelf(tuple(found))
    try:
        return Shelf(tuple(found), read_text(workspace / GUIDE, within=workspace).strip())
    except SkillError as error:
        return Shelf(tuple(found), guide_problem=str(error))


def _scan(folder: Path, place: Place, within: Path | None = None) -> Iterator[Found]:
    paths = []
    with suppress(OSError):
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    for path in paths:
        if within and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(within)):
            yield Found(path, place, problem="It is a link that leads out of the workspace.")
        elif not os.path.isfile(path):
            try:
                yield Found(path, place, read_skill(path))
            except SkillError as error:
                yield Found(path, place, problem=str(error))
