"""The skills that a run may use, and what a page needs to manage them."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

from msgspec.structs import replace

from sayso.journal.values import RunOptions
from sayso.knowledge.skills.format import MOST_DESCRIPTION, Skill
from sayso.knowledge.skills.origin import Origin, read_origin
from sayso.knowledge.skills.shelf import CONVENTIONAL_FOLDERS, Found, Place, Shelf, read_shelf
from sayso.knowledge.skills.tool import LoadSkill
from sayso.settings.assistant import permits
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.text import shorten
from sayso.tools.contract import SlashCommand, Tool

_LISTING_ROOM = 16_000  # characters; with many skills, each description gets a share


@dataclass(frozen=True, slots=True)
class Listed:
    """A row of the page."""

    name: str
    description: str
    path: Path
    place: Place  # only an "installed" one can be removed
    enabled: bool
    problem: str = ""  # why it is not used, even when enabled
    origin: Origin | None = None


@dataclass(frozen=True, slots=True)
class WorkspaceOffer:
    """What would reach the model if the user trusted a workspace."""

    skills: tuple[Skill, ...]
    guide: str  # the text of AGENTS.md


@dataclass(frozen=True, slots=True, eq=False)
class Kit:
    """What the skills add to a run."""

    instructions: str = ""
    tools: tuple[Tool, ...] = ()
    commands: tuple[SlashCommand, ...] = ()
    problems: tuple[str, ...] = ()


class Skills:
    """A `ToolSource` and a `SlashSource`."""

    def __init__(self, settings: SettingsFile, folders: Folders, environment: Mapping[str, str]) -> None:
        self.folder = folders.data / "skills"
        self._settings = settings
        self._data_folder = folders.data
        self._environment = environment
        self._user_folders: list[Path] = []
        if not environment.get("SAYSO_HOME"):
            home = Path(environment.get("USERPROFILE") or environment.get("HOME") or Path.home()).resolve()
            self._user_folders = [home / name for name in CONVENTIONAL_FOLDERS]
        self._kits: dict[object, tuple[object, Kit]] = {}

    async def kit(
        self, options: RunOptions, reread: bool = False, permitted: tuple[str, ...] = ("*",)
    ) -> Kit:
        """The same object until the settings change. Only `reread` notices changes on disk."""
        workspace, settings = options.workspace, self._settings.read()
        trusted = workspace if workspace and settings.workspace(workspace).trusted else None
        disabled = settings.skills.disabled
        known = self._kits.get((trusted, permitted))
        if reread or known is None or known[0] != disabled:
            shelf = await self._read(trusted)
            left_out = (*disabled, *(name for name in _by_name(shelf) if not permits(permitted, name)))
            known = self._kits[trusted, permitted] = (disabled, self._make_kit(shelf, left_out))
        return known[1]

    async def tools(self, options: RunOptions) -> Sequence[Tool]:
        return (await self.kit(options)).tools

    async def slash_commands(self, options: RunOptions) -> Sequence[SlashCommand]:
        return (await self.kit(options, reread=True)).commands

    async def list(self, workspace: str | None = None) -> Sequence[Listed]:
        """Every skill folder, also those that do not load. The workspace's count once it is trusted."""
        settings = self._settings.read()
        shelf = await self._read(workspace if workspace and settings.workspace(workspace).trusted else None)
        used = _by_name(shelf)

        def listed(found: Found) -> Listed:
            skill, problem = found.skill, found.problem
            name, description = (skill.name, skill.description) if skill else (found.path.name, "")
            if skill and used[name].folder != skill.folder:
                problem = f"The skill of the same name in {used[name].folder} is used instead."
            origin = read_origin(found.path) if found.place == "installed" else None
            enabled = name not in settings.skills.disabled
            return Listed(name, description, found.path, found.place, enabled, problem, origin)

        return await asyncio.to_thread(lambda: sorted(map(listed, shelf.found), key=lambda row: row.name))

    async def offer_of(self, workspace: str) -> WorkspaceOffer | None:
        """None when it is trusted already, or has nothing."""
        if self._settings.read().workspace(workspace).trusted:
            return None
        shelf = await self._read(workspace)
        skills = tuple(found.skill for found in shelf.found if found.skill and found.place == "workspace")
        return WorkspaceOffer(skills, shelf.guide) if skills or shelf.guide else None

    def set_enabled(self, name: str, enabled: bool) -> None:
        section = self._settings.read().skills
        others = tuple(other for other in section.disabled if other != name)
        self._settings.update(skills=replace(section, disabled=others if enabled else (*others, name)))

    async def install(
        self, source: str, revision: str = "", subfolder: str = "", overwrite: bool = False
    ) -> Sequence[str]:
        """Copy the skills in a folder, a zip file or a git repository: all, or none. Returns their names.

        Raises SkillError, or AlreadyInstalled unless `overwrite`.
        """
        from sayso.knowledge.skills.install import install

        try:
            return await install(source, revision, subfolder, overwrite, self.folder, self._environment)
        finally:
            self._kits.clear()

    async def remove(self, path: Path) -> None:
        """Delete an installed skill, by the `path` of its row."""
        from sayso.knowledge.skills.install import remove

        await asyncio.to_thread(remove, path, self.folder)
        self._kits.clear()

    async def _read(self, workspace: str | None) -> Shelf:
        folder = Path(workspace) if workspace else None
        return await asyncio.to_thread(read_shelf, folder, self.folder, self._user_folders)

    def _make_kit(self, shelf: Shelf, disabled: Sequence[str]) -> Kit:
        skills = {name: skill for name, skill in sorted(_by_name(shelf).items()) if name not in disabled}
        tool = LoadSkill(skills, self._data_folder)
        parts = []
        if skills:
            room = min(max(_LISTING_ROOM // len(skills), 80), MOST_DESCRIPTION)
            listing = "\n".join(f"- {name}: {shorten(x.description, room)}" for name, x in skills.items())
            parts.append(_prompt("skills.md") + listing)
        if shelf.guide:
            parts.append(_prompt("workspace_guide.md") + shelf.guide)
        return Kit(
            "\n\n".join(parts),
            (tool,) if skills else (),
            tuple(
                SlashCommand(x.name, x.description, "", partial(_expand, tool, x)) for x in skills.values()
            ),
            (f"The workspace's instructions are left out. {shelf.guide_problem}",)
            if shelf.guide_problem
            else (),
        )


async def _expand(tool: LoadSkill, skill: Skill, rest: str) -> str:
    return await asyncio.to_thread(tool.instructions_of, skill)


def _by_name(shelf: Shelf) -> dict[str, Skill]:
    return {found.skill.name: found.skill for found in reversed(shelf.found) if found.skill}


def _prompt(name: str) -> str:
    return files("sayso_resources").joinpath("prompts", name).read_text(encoding="utf-8")
