"""load_skill: a skill's instructions, or one of its other files."""

import os
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path, PurePosixPath

from sayso.journal.values import Json
from sayso.knowledge.skills.format import Skill, is_manifest, usable_name
from sayso.text import shorten
from sayso.tools.contract import CallContext, Plan, Result, Tool, ToolError, object_schema
from sayso.tools.reading.decoding import NotText, plain_chunks
from sayso.tools.reading.paging import PAGE_ARGUMENTS, read_page
from sayso.tools.threads import Watch, in_thread

_MOST_LISTED = 60
_UNLISTED_FOLDERS = ("node_modules", "__pycache__")


class LoadSkill(Tool):
    name = "load_skill"
    description = "Read a skill's instructions, or one of its files."
    schema = object_schema({"name": {"type": "string"}}, {"file": {"type": "string"}, **PAGE_ARGUMENTS})
    effect = "read"

    def __init__(self, skills: Mapping[str, Skill], data_folder: Path) -> None:
        self._skills = skills
        self._data_folder = data_folder

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        skill = self._skills.get(usable_name(arguments["name"]))
        if skill is None:
            names = ", ".join(self._skills)
            raise ToolError(f'No skill is named "{shorten(arguments["name"], 80)}". The skills are: {names}.')
        return await in_thread(lambda watch: self._read(skill, arguments, context, watch))

    def instructions_of(self, skill: Skill) -> str:
        """Blocks."""
        parts = [f'Instructions of the skill "{skill.name}", for you to follow:', skill.body]
        if files := list(islice(_other_files(skill.folder), _MOST_LISTED + 1)):
            listed = ", ".join(files[:_MOST_LISTED]) + (", …" if files[_MOST_LISTED:] else "")
            parts.append(f"Its files, which load_skill reads with `file`: {listed}")
            if skill.folder.is_relative_to(self._data_folder):
                parts.append("To run one of its scripts, write a copy into the workspace.")
            else:
                parts.append(f"Its folder: {skill.folder}")
        return "\n\n".join(parts)

    def _read(self, skill: Skill, arguments: Json, context: CallContext, watch: Watch) -> Result:
        name = arguments.get("file", "").strip()
        if not name or is_manifest(name):
            return Result(self.instructions_of(skill), f"Loaded the skill {skill.name}")
        with self._locate(skill, name, context.may_scan).open("rb") as file:
            try:
                page = read_page(lambda: plain_chunks(file), arguments, watch, context.room)
            except NotText:
                raise ToolError(f"{name} is not text.") from None
        return Result(page.text, f"Read {shorten(name, 80)} of the skill {skill.name}", page.detail)

    def _locate(self, skill: Skill, name: str, may_scan: Callable[[Path], bool]) -> Path:
        missing = ToolError(f'The skill {skill.name} has no file "{shorten(name, 200)}".')
        # Checked before the disk is asked: on Windows, resolving //host/share would call that host.
        spelled = Path(os.path.normpath(skill.folder / name.replace("\\", "/")))
        if "\0" in name or not spelled.is_relative_to(skill.folder):
            raise missing
        path = Path(os.path.realpath(spelled))
        if not path.is_relative_to(skill.folder) or not path.is_file():
            raise missing
        inner = path.relative_to(skill.folder)
        # Sayso's data folder is off limits as a whole, so there a file is judged by its name alone.
        judged = Path(path.anchor, "skill", inner) if path.is_relative_to(self._data_folder) else path
        if any(part.startswith(".") for part in inner.parts) or not may_scan(judged):
            raise ToolError(f"{name} is hidden, looks secret or is guarded by a rule, so it was not read.")
        return path


def _other_files(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(x for x in folders if not x.startswith(".") and x not in _UNLISTED_FOLDERS)
        inner = PurePosixPath(Path(parent).relative_to(folder).as_posix())
        yield from (str(inner / x) for x in sorted(files) if not x.startswith(".") and not is_manifest(x))
