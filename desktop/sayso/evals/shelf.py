"""The cases on disk: the user's, each in a folder of its own, over those that ship with Sayso."""

import shutil
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

import msgspec

from sayso.errors import SaysoError
from sayso.evals.case import Case, Outside
from sayso.settings.file import write_text
from sayso.settings.shelf import slug
from sayso.text import shorten

CASE_FILE, OUTSIDE_FILE = "case.toml", "outside.json"
_MOST_BYTES = 64 << 20


@dataclass(frozen=True)
class Stored:
    case: Case
    folder: Path | None  # None: it ships with Sayso

    def outside(self) -> Outside:
        """It blocks."""
        file = self.folder / OUTSIDE_FILE if self.folder else None
        if file is None or not file.exists():
            if self.case.start != "sample":
                return Outside()
            return msgspec.json.decode(
                files("sayso_resources").joinpath("evals/clinic.json").read_bytes(), type=Outside
            )
        try:
            return msgspec.json.decode(_text(file), type=Outside)
        except (OSError, ValueError, msgspec.MsgspecError, RecursionError) as error:
            raise SaysoError(f"{file} cannot be used: {error}.") from None


class CaseShelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all(self) -> list[Stored]:
        return sorted(
            self._load()[0].values(), key=lambda stored: (not stored.folder, slug(stored.case.name))
        )

    def problems(self) -> list[str]:
        return list(self._load()[1].values())

    def get(self, name: str) -> Stored:
        stored, problems = self._load()
        if problem := problems.get(slug(name)):
            raise SaysoError(problem)
        if slug(name) not in stored:
            raise SaysoError(
                f"There is no case named {shorten(name, 60)}. `sayso eval --list` names them all."
            )
        return stored[slug(name)]

    def free_folder(self, name: str) -> Path:
        stored, problems = self._load()
        if slug(name) in stored | problems or (self.folder / slug(name)).exists():
            raise SaysoError(f"There is already a case named {name}. Choose another name.")
        return self.folder / slug(name)

    def update(self, name: str, case: Case) -> None:
        """Change, and perhaps rename, one of the user's own."""
        folder = self._own(name)
        renamed = folder if slug(name) == slug(case.name) else self.free_folder(checked(case).name)
        try:
            write_case(case, folder)
            folder.rename(renamed)
        except OSError as error:
            raise SaysoError(f"{case.name} was not saved: {error}.") from error

    def remove(self, name: str) -> None:
        """It blocks."""
        try:
            shutil.rmtree(self._own(name))
        except OSError as error:
            raise SaysoError(f"{name} was not removed: {error}.") from error

    def _own(self, name: str) -> Path:
        if folder := self.get(name).folder:
            return folder
        raise SaysoError(f"{name} ships with Sayso, so it cannot be changed.")

    def _load(self) -> tuple[dict[str, Stored], dict[str, str]]:
        shipped = (
            x for x in files("sayso_resources").joinpath("evals").iterdir() if x.name.endswith(".toml")
        )
        stored = {slug(case.name): Stored(case, None) for case in map(_read, shipped)}
        problems = {}
        for file in sorted(self.folder.glob(f"[!.]*/{CASE_FILE}")):
            try:
                case = _read(file)
                if (other := stored.get(slug(case.name))) and other.folder:
                    raise SaysoError(f"{file} has the same name as the case in {other.folder}. Rename one.")
                stored[slug(case.name)] = Stored(case, file.parent)
            except SaysoError as error:
                problems[slug(file.parent.name)] = str(error)
        return stored, problems


def checked(case: Case) -> Case:
    try:
        return msgspec.json.decode(msgspec.json.encode(case), type=Case)
    except msgspec.ValidationError as error:
        if "`$.name`" in str(error):
            raise SaysoError("A case's name has up to 60 letters, digits, spaces and dashes.") from None
        raise SaysoError(f"This case cannot be used: {error}.") from None


def write_case(case: Case, folder: Path) -> None:
    import tomlkit

    write_text(folder / CASE_FILE, tomlkit.dumps(msgspec.json.decode(msgspec.json.encode(checked(case)))))


def _read(file: Traversable) -> Case:
    try:
        return msgspec.convert(tomllib.loads(_text(file)), Case)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise SaysoError(f"{file} cannot be used: {error}.") from None


def _text(file: Traversable) -> str:
    with file.open("rb") as stream:
        data = stream.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise ValueError(f"it is larger than {_MOST_BYTES >> 20} MB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None
