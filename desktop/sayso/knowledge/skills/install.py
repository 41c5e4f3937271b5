"""Copying skills from a folder, a zip file or a git repository into Sayso's own folder."""

import asyncio
import io
import os
import re
import shutil
import stat
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from sayso.knowledge.skills.format import MANIFEST, SkillError, is_manifest, read_skill, usable_name
from sayso.knowledge.skills.git import export, is_git_address
from sayso.knowledge.skills.origin import Origin, write_origin
from sayso.knowledge.skills.shelf import CONVENTIONAL_FOLDERS
from sayso.settings.folders import make_private
from sayso.text import shorten, well_formed

MOST_FILES = 5_000
MOST_BYTES = 100_000_000
MOST_SEARCHED = 50_000
MOST_DEPTH = 30

_CLUTTER = ("__MACOSX", "__pycache__")
_VISIBLE = {folder.partition("/")[0] for folder in CONVENTIONAL_FOLDERS}
# A step up, a root, a drive or a stream. Windows drops trailing dots and spaces, so ".. " is a step up too.
_ESCAPING = re.compile(r"[. ]*|.*:.*", re.DOTALL)

Parts = tuple[str, ...]


class AlreadyInstalled(SkillError):
    pass


@dataclass(frozen=True, slots=True)
class _File:
    parts: Parts
    size: int
    mode: int
    open: Callable[[], IO[bytes]]


async def install(
    source: str, revision: str, subfolder: str, overwrite: bool, home: Path, environment: Mapping[str, str]
) -> list[str]:
    source, revision = source.strip(), revision.strip()
    if not source:
        raise SkillError("Give a folder, a zip file or a git address.")
    try:
        make_private(home.parent)
        home.mkdir(exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".installing-", dir=home))
        try:
            if revision or is_git_address(source):
                path = staging / "export.zip"
                origin = Origin(source, await export(source, revision, path, environment))
            else:
                path = Path(os.path.expanduser(source)).resolve()
                path = path.parent if is_manifest(path.name) else path
                origin = Origin(well_formed(str(path)))
            staged = await asyncio.to_thread(_stage, path, subfolder, origin, staging)
            _move_in(staged, home, staging, overwrite)
            return sorted(staged)
        finally:
            await asyncio.to_thread(_delete, staging, ignore_errors=True)
    except OSError as error:
        raise SkillError(f"Nothing was installed: {error}.") from error


def remove(path: Path, home: Path) -> None:
    if path.parent != home or path.name.startswith("."):
        raise SkillError(f"Sayso did not install {path}. Switch it off, or delete its folder yourself.")
    try:
        if path.is_symlink():
            path.unlink()
        else:
            _delete(path)
    except OSError as error:
        raise SkillError(f"The skill was not removed: {error}.") from error


def _delete(folder: Path, ignore_errors: bool = False) -> None:
    if os.name == "nt":  # which will not delete a read-only file, such as git's
        for path in folder.rglob("*"):
            path.chmod(stat.S_IWRITE)
    shutil.rmtree(folder, ignore_errors)


def _stage(path: Path, subfolder: str, origin: Origin, staging: Path) -> dict[str, Path]:
    """Copy and check each skill. Returns its folder by its name."""
    start = tuple(part for part in subfolder.replace("\\", "/").split("/") if part not in ("", "."))
    with ExitStack() as stack:
        if path.is_dir():
            listing = _folder_files(path, start)
        elif path.is_file():
            listing = _zip_files(stack.enter_context(_open_zip(path)))
        else:
            raise SkillError(f"There is no folder or zip file at {path}.")
        files = list(islice((x for x in listing if x.parts[: len(start)] == start), MOST_SEARCHED + 1))
        if len(files) > MOST_SEARCHED:
            raise SkillError(f"That has more than {MOST_SEARCHED:,} files. Choose the skill's own folder.")
        staged: dict[str, Path] = {}
        for number, (root, own) in enumerate(_skills_among(files).items()):
            label = root[-1] if root else re.sub(r"\.(zip|git)$", "", Path(origin.source).name)
            folder = staging / str(number) / (usable_name(label) or "skill")
            for file in own:
                _copy(file, folder.joinpath(*file.parts[len(root) :]))
            try:
                name = read_skill(folder).name
            except SkillError as error:
                raise SkillError(f"Nothing was installed. {'/'.join(root) or label}: {error}") from None
            if name in staged:
                raise SkillError(f"That has two skills named {name}. Choose the folder of one.")
            write_origin(folder, origin)
            staged[name] = folder
        return staged


def _skills_among(files: Sequence[_File]) -> dict[Parts, list[_File]]:
    """The files of each outermost folder that has a SKILL.md."""
    files = [file for file in files if not any(map(_is_clutter, file.parts))]
    roots = {file.parts[:-1] for file in files if is_manifest(file.parts[-1])}
    skills: dict[Parts, list[_File]] = {}
    for file in files:
        if len(file.parts) > MOST_DEPTH:
            raise SkillError(f"That has folders more than {MOST_DEPTH} deep.")
        root = next((file.parts[:x] for x in range(len(file.parts)) if file.parts[:x] in roots), None)
        if root is not None and _VISIBLE.isdisjoint(file.parts[len(root) :]):
            skills.setdefault(root, []).append(file)
    if not skills:
        raise SkillError(f"No {MANIFEST} was found there.")
    wanted = [file for own in skills.values() for file in own]
    if len(wanted) > MOST_FILES or sum(file.size for file in wanted) > MOST_BYTES:
        raise SkillError(f"One installation can have {MOST_FILES:,} files and {MOST_BYTES // 10**6} MB.")
    return skills


def _is_clutter(name: str) -> bool:
    return name in _CLUTTER or (name.startswith(".") and name not in _VISIBLE and name != "..")


def _copy(file: _File, target: Path) -> None:
    name = shorten("/".join(file.parts), 200)
    if stat.S_IFMT(file.mode) not in (0, stat.S_IFREG):
        raise SkillError(f"Nothing was installed: {name} is a link or a special file.")
    if any(map(_ESCAPING.fullmatch, file.parts)):
        raise SkillError(f"Nothing was installed: the name {name} could lead out of the skill's folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open() as source, target.open("xb") as copy:
            shutil.copyfileobj(source, copy)  # a zip's member never gives more than its stated size
    except OSError:
        raise
    except Exception as error:  # each of zipfile's codecs has errors of its own
        reason = "it needs a password" if "encrypted" in str(error) else str(error)
        raise SkillError(f"Nothing was installed: {name} cannot be unpacked ({reason}).") from error
    if file.mode & stat.S_IXUSR:
        target.chmod(0o755)


def _folder_files(root: Path, start: Parts) -> Iterator[_File]:
    pending = [start]
    while pending:
        parts = pending.pop()
        with os.scandir(root.joinpath(*parts)) as entries:
            for entry in entries:
                status = entry.stat(follow_symlinks=False)
                mode = stat.S_IFLNK if getattr(status, "st_reparse_tag", 0) == 0xA0000003 else status.st_mode
                if not stat.S_ISDIR(mode):  # the tag above is that of a Windows junction
                    yield _File((*parts, entry.name), status.st_size, mode, partial(io.FileIO, entry.path))
                elif not _is_clutter(entry.name):
                    pending.append((*parts, entry.name))


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile, ValueError, NotImplementedError:
        raise SkillError(f"{path.name} is not a zip file, or is damaged.") from None


def _zip_files(archive: zipfile.ZipFile) -> Iterator[_File]:
    for member in archive.infolist():
        name = member.filename.replace("\\", "/").removeprefix("./")
        if not name.endswith("/"):
            mode = member.external_attr >> 16
            yield _File(tuple(name.split("/")), member.file_size, mode, partial(archive.open, member))


def _move_in(staged: Mapping[str, Path], home: Path, staging: Path, overwrite: bool) -> None:
    taken = sorted(name for name in staged if os.path.lexists(home / name))
    if taken and not overwrite:
        raise AlreadyInstalled(f"Already installed: {', '.join(taken)}.")
    moves = [(home / name, staging / f"old-{name}") for name in taken]
    moves += ((folder, home / name) for name, folder in staged.items())
    for done, (source, target) in enumerate(moves):
        try:
            source.rename(target)
        except OSError:
            for earlier, later in reversed(moves[:done]):
                later.rename(earlier)
            raise
