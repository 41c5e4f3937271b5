"""A folder of TOML files that each describe one named thing, over those that ship with Sayso."""

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, Protocol

import msgspec

from sayso.errors import SaysoError
from sayso.settings.file import write_text
from sayso.text import shorten

MAX_BYTES = 1 << 20
_PERMISSIONS = ("rules", "trusted", "permissions", "servers", "workspaces")


class Named(Protocol):
    @property
    def name(self) -> str: ...


@dataclass(frozen=True)
class Shelved[T: Named]:
    item: T
    path: Path | None  # None: it ships with Sayso


def slug(name: str) -> str:
    """Names that differ only in case and spacing are the same name."""
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")


class Shelf[T: Named]:
    def __init__(self, kind: type[T], noun: str, settings_folder: Path) -> None:
        self.folder = settings_folder / f"{noun}s"
        self._kind = kind
        self._noun = noun
        self._built_in: dict[str, Shelved[T]] | None = None

    def all(self) -> list[Shelved[T]]:
        """By name. A file of the user's takes the place of a built-in one of the same name."""
        shelved = self._load()[0]
        return [shelved[name] for name in sorted(shelved)]

    def problems(self) -> list[str]:
        return list(self._load()[1].values())

    def find(self, name: str) -> T | None:
        """Raises SaysoError if its file is broken: the built-in one behind it may permit more."""
        shelved, problems = self._load()
        if problem := problems.get(slug(name)):
            raise SaysoError(problem)
        return shelved[slug(name)].item if slug(name) in shelved else None

    def get(self, name: str) -> T:
        if item := self.find(name):
            return item
        known = ", ".join(each.item.name for each in self.all()) or "none"
        raise SaysoError(f"There is no {self._noun} named {shorten(name, 60)}. There are: {known}.")

    def save(self, item: T, replacing: str = "") -> None:
        """`replacing` is the name that it had. Without that, a name that the user has taken is refused."""
        import tomlkit

        plain = msgspec.json.decode(msgspec.json.encode(item))
        self._convert(plain, f"This {self._noun}")
        own = {name: each.path for name, each in self._load()[0].items() if each.path}
        name, old = slug(item.name), slug(replacing)
        path = own.get(name) or self.folder / f"{name}.toml"
        if name != old and path.exists():
            raise SaysoError(f"There is already one named {item.name}. Choose another name.")
        for key, value in plain.items():
            if isinstance(value, str) and "\n" in value and "\r" not in value:
                plain[key] = tomlkit.string(value, multiline=True) if value[0] != "\n" else value
        try:
            write_text(path, tomlkit.dumps(plain))
            if old != name and old in own:
                own[old].unlink()
        except OSError as error:
            raise SaysoError(f"{item.name} was not saved: {error}.") from error

    def remove(self, name: str) -> None:
        """A built-in one that it replaced comes back."""
        shelved = self._load()[0].get(slug(name))
        if shelved is None or shelved.path is None:
            raise SaysoError(f"{name} is not one of your own, so it cannot be removed.")
        shelved.path.unlink()

    def import_file(self, path: Path) -> tuple[T, list[str]]:
        """Read somebody else's file, to show before saving. Also returns the permissions left out of it."""
        table = self._read(path)
        left_out = [key for key in _PERMISSIONS if table.pop(key, None) is not None]
        return self._convert({"name": path.stem} | table, str(path)), left_out

    def _load(self) -> tuple[dict[str, Shelved[T]], dict[str, str]]:
        if self._built_in is None:
            shipped = files("sayso_resources").joinpath(self.folder.name)
            tables = map(self._read, shipped.iterdir()) if shipped.is_dir() else ()
            items = (self._convert(table, "A built-in file") for table in tables)
            self._built_in = {slug(item.name): Shelved(item, None) for item in items}
        shelved, problems = dict(self._built_in), {}
        for path in sorted(self.folder.glob("*.toml")):
            try:
                item = self._convert({"name": path.stem} | self._read(path), str(path))
                shelved[slug(item.name)] = Shelved(item, path)
            except SaysoError as error:
                problems[slug(path.stem)] = str(error)
        return shelved, problems

    def _read(self, file: Traversable) -> dict[str, Any]:
        try:
            with file.open("rb") as stream:
                data = stream.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise ValueError("it is larger than 1 MB")
            return tomllib.loads(data.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise SaysoError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
        except (OSError, ValueError, RecursionError) as error:
            raise SaysoError(f"{file} cannot be read: {error}.") from None

    def _convert(self, table: dict[str, Any], where: str) -> T:
        try:
            return msgspec.convert(table, self._kind)
        except msgspec.ValidationError as error:
            raise SaysoError(f"{where} cannot be used: {error}.") from None
