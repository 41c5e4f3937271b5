"""Reading and changing settings.toml."""

import os
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from sayso.errors import StorageError
from sayso.settings.folders import make_private
from sayso.settings.schema import Settings, Workspace

MAX_BYTES = 5_000_000


class SettingsFile:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "settings.toml"
        self._stamp: tuple[int, int, int] | None = None
        self._settings = Settings()

    def read(self) -> Settings:
        """The settings as the file has them now, so that a revoked rule stops applying at once.

        Raises StorageError for a broken file: running on defaults would drop the user's deny rules.
        """
        try:
            status = self.path.stat()
            stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
            if status.st_size > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 1_000_000} MB")
            if stamp != self._stamp:
                self._settings = msgspec.convert(tomllib.loads(self._text()), Settings)
                self._stamp = stamp
        except FileNotFoundError:
            return Settings()
        except UnicodeDecodeError as error:
            raise StorageError(f"{self.path} is not UTF-8 text. Save it as UTF-8.") from error
        except RecursionError:
            raise StorageError(f"{self.path} is nested too deeply. Fix the file or remove it.") from None
        except (OSError, ValueError, msgspec.ValidationError) as error:
            raise StorageError(f"{self.path} cannot be used: {error}. Fix the file or remove it.") from error
        return self._settings

    def update(self, **fields: Any) -> None:
        """Replace top-level fields. The rest of the file keeps its comments and order."""
        import tomlkit

        plain = msgspec.json.decode(msgspec.json.encode(msgspec.structs.replace(self.read(), **fields)))
        try:
            msgspec.convert(plain, Settings)
            document = tomlkit.parse(self._text() if self.path.exists() else "")
            for name in fields:
                if name in plain:
                    document[name] = plain[name]
                else:
                    document.pop(name, None)
            write_text(self.path, tomlkit.dumps(document))
        except (OSError, msgspec.ValidationError) as error:
            raise StorageError(f"The settings were not saved: {error}.") from error

    def update_workspace(self, path: str, **fields: Any) -> None:
        settings = self.read()
        changed = msgspec.structs.replace(settings.workspace(path), **fields)
        others = tuple(known for known in settings.workspaces if known.path != path)
        self.update(workspaces=others if changed == Workspace(path) else (*others, changed))

    def _text(self) -> str:
        return self.path.read_text(encoding="utf-8-sig")


def write_text(path: Path, text: str) -> None:
    """All or nothing."""
    make_private(path.parent)
    target = path.resolve()  # it may be a link into the user's dotfiles
    temporary = target.with_name(f".{target.name}.{os.getpid()}")
    with temporary.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(target)
