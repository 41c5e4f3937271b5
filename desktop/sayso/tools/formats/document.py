"""What every reader gives, and the limits that they share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from sayso.errors import SaysoError
from sayso.text import shorten

FILE_LIMIT = 500_000_000  # bytes
TEXT_LIMIT = 100_000_000  # characters

Problem = Literal["scanned", "encrypted", "damaged", "too large", "binary"]
Check = Callable[[], None]  # called often during a long read, which it ends by raising


class Unreadable(SaysoError):
    """`reason` completes "The file is …"."""

    def __init__(self, problem: Problem, advice: str) -> None:
        self.problem = problem
        self.reason = f"{problem}: {advice}"
        super().__init__(self.reason)


def encrypted() -> Unreadable:
    return Unreadable("encrypted", "it needs a password. Save a copy without one.")


def corrupt() -> Unreadable:
    return Unreadable("damaged", "it is cut short or corrupt. Save or download it again.")


def misnamed() -> Unreadable:
    return Unreadable("damaged", "its content is not what its name says.")


@dataclass(frozen=True, slots=True)
class Part:
    label: str  # for a citation: "p. 2", "sheet Orders", a heading, or nothing
    text: str
    page: int | None = None  # from 1
    header: str = ""  # the line of `text` that names a table's columns, which any excerpt needs


@dataclass(frozen=True, slots=True)
class Document:
    parts: tuple[Part, ...]
    notes: tuple[str, ...] = ()  # what could not be read: "No text layer on p. 3."

    def __iter__(self) -> Iterator[Part]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: int) -> Part:
        return self.parts[index]


def require_text_fits(characters: int) -> None:
    if characters > TEXT_LIMIT:
        raise Unreadable("too large", f"it has over {TEXT_LIMIT:,} characters of text.")


def sections(blocks: Iterable[tuple[str, str]], joiner: str = "\n") -> list[Part]:
    """A part for each heading. A block is (its heading if it is one, its text)."""
    groups: list[tuple[str, list[str]]] = [("", [])]
    for heading, text in blocks:
        if heading:
            groups.append((shorten(heading, 80), []))
        groups[-1][1].append(text)
    return [Part(label, text) for label, texts in groups if (text := joiner.join(texts)).strip()]
