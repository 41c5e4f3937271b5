"""Reading a skill's folder."""

import re
from dataclasses import dataclass
from pathlib import Path

from sayso.errors import SaysoError
from sayso.text import shorten, well_formed
from sayso.tools.reading.decoding import NotText, plain_chunks

MANIFEST = "SKILL.md"
MOST_BYTES = 256_000  # of SKILL.md or AGENTS.md
MOST_DESCRIPTION = 1_024

_MOST_FIELD = 10_000
_BLOCK_HEADER = re.compile(r"\A[|>][-+\d]*[ \t]*(#.*)?(\n|\Z)")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)


class SkillError(SaysoError):
    pass


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    body: str
    folder: Path  # with links resolved


def read_skill(folder: Path) -> Skill:
    """Raises SkillError. Only the name and description are read: `allowed-tools` grants nothing."""
    try:
        manifest = next((x for x in sorted(folder.iterdir()) if is_manifest(x.name)), None)
    except OSError as error:
        raise SkillError(f"The folder cannot be read: {error.strerror}.") from error
    if manifest is None:
        raise SkillError(f"The folder has no {MANIFEST}.")
    text = read_text(manifest, within=folder).lstrip()
    front = _FRONT_MATTER.match(text)
    if front is None:
        raise SkillError(f"{MANIFEST} must start with its name and description between two lines of ---.")
    description = shorten(_field(front[1], "description"), MOST_DESCRIPTION)
    if not description:
        raise SkillError(f"{MANIFEST} has no description, so the assistant cannot tell when to use it.")
    name = usable_name(_field(front[1], "name").partition(" #")[0]) or usable_name(folder.name)
    if not name:
        raise SkillError(f"{MANIFEST} has no name.")
    return Skill(name, description, text[front.end() :].strip(), folder.resolve())


def is_manifest(name: str) -> bool:
    return name.casefold() == MANIFEST.casefold()


def usable_name(name: str) -> str:
    """One that can follow a slash and name a folder."""
    return re.sub(r"\W+", "-", name.casefold()).strip("-")[:64]


def read_text(path: Path, within: Path) -> str:
    try:
        real = path.resolve(strict=True)
        # A link to another Markdown file is common. One to .env would send that to the model.
        if not real.is_relative_to(within.resolve()) or real.suffix.casefold() != ".md":
            raise SkillError(f"{path.name} is a link, which must lead to a Markdown file in its own folder.")
        if not real.is_file():
            raise SkillError(f"{path.name} is not a file.")
        if real.stat().st_size > MOST_BYTES:
            raise SkillError(f"{path.name} is over {MOST_BYTES // 1000} KB. Move details to other files.")
        with real.open("rb") as file:
            return well_formed("".join(plain_chunks(file)))
    except NotText:
        raise SkillError(f"{path.name} is not text.") from None
    except (OSError, RuntimeError) as error:
        raise SkillError(f"{path.name} cannot be read: {getattr(error, 'strerror', error)}.") from error


def _field(front_matter: str, name: str) -> str:
    """Each field is read alone, and a bare value as it stands.

    Few front matters are valid YAML throughout: "Use when: …" is an error there, and "issue #12" is cut.
    """
    entry = re.search(rf"^[\"']?{name}[\"']?[ \t]*:(.*(?:\n(?:[^\S\n].*)?)*)", front_matter, re.M | re.I)
    value = entry[1].strip()[:_MOST_FIELD] if entry else ""
    if not value.startswith(("'", '"')):
        return _BLOCK_HEADER.sub("", value)
    import yaml

    try:
        parsed = yaml.load(value, yaml.BaseLoader)
    except yaml.YAMLError, ValueError, RecursionError:
        return value
    return well_formed(parsed) if isinstance(parsed, str) else value
