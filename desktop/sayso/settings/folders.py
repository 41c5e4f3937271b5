"""Where Sayso keeps its settings and data."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Folders:
    settings: Path
    data: Path
    keyring_service: str

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Folders:
        if home := environment.get("SAYSO_HOME"):
            folder = Path(home).expanduser().resolve()
            return cls(folder, folder, f"sayso:{folder}")
        import platformdirs

        return cls(
            platformdirs.user_config_path("sayso", appauthor=False).resolve(),
            platformdirs.user_data_path("sayso", appauthor=False).resolve(),
            "sayso",
        )


def make_private(folder: Path) -> None:
    """Create `folder` for its owner alone: undo copies can hold secrets."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)


def needs_confirming(workspace: Path) -> bool:
    """Whether this resolved folder is so wide that choosing it may be a slip."""
    return workspace == workspace.parent or Path.home().resolve().is_relative_to(workspace)
