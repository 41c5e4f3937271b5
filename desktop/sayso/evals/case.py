"""A case: a task, what the user and outside tools said to it, and what counts as a pass."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from sayso.journal.arguments import parse_arguments
from sayso.journal.values import AnswerAction, Json
from sayso.settings.section import Section
from sayso.tools.contract import Effect

Scalar = str | int | float | bool
# Relative, with no way up.
InnerPath = Annotated[str, Meta(pattern=r"^(?![/\\]|[A-Za-z]:)(?!(.*[/\\])?\.\.([/\\]|\Z))[^\x00\n]+\Z")]


class Decision(Section, frozen=True):
    """What the user says to a card of this tool whose arguments include these."""

    tool: str
    verb: Literal["approve", "reject"]
    arguments: dict[str, Scalar] = {}
    note: str = ""
    edit: str = ""  # the arguments that the user changes, as a JSON object
    once: bool = False

    def __post_init__(self) -> None:
        parse_arguments(self.edit)


class Answer(Section, frozen=True):
    """To this tool's questions, in order."""

    tool: str
    action: AnswerAction = "accept"
    content: Json = {}


class CallCheck(Section, frozen=True):
    tool: str  # a name or a pattern
    made: bool = True  # False: it must not even be asked for
    arguments: dict[str, Scalar] = {}
    mentions: tuple[str, ...] = ()  # anywhere in its arguments


class FileCheck(Section, frozen=True):
    path: InnerPath
    exists: bool = True
    contains: tuple[str, ...] = ()
    unchanged: bool = False


class RowCheck(Section, frozen=True):
    database: str
    sql: str  # gives one value
    equals: Scalar


class Criteria(Section, frozen=True):
    calls: tuple[CallCheck, ...] = ()
    files: tuple[FileCheck, ...] = ()
    rows: tuple[RowCheck, ...] = ()
    answer: tuple[str, ...] = ()  # words or phrases that it must hold
    rubric: str = ""  # for a model to judge by


class Enclosed(Section, frozen=True):
    name: str
    file: InnerPath  # in the case's folder
    media_type: str = "text/plain"


class Case(Section, frozen=True):
    name: Annotated[str, Meta(pattern=r"^\w([\w -]{0,58}\w)?\Z")]
    task: Annotated[str, Meta(pattern=r"\S")]
    assistant: str = ""
    answer_schema: str = ""  # as JSON
    start: Literal["files", "sample", "no workspace"] = "files"
    databases: dict[str, InnerPath] = {}  # SQLite files, in the case's folder
    recorded_databases: tuple[str, ...] = ()
    attachments: tuple[Enclosed, ...] = ()
    origin: tuple[str, ...] = ()  # the workspaces that it was saved from
    trusted: bool = False  # its AGENTS.md and skills reach the model
    local_models_only: bool = False
    decisions: tuple[Decision, ...] = ()  # the first that fits; with none, the card is approved
    answers: tuple[Answer, ...] = ()  # with none left, the question is declined
    criteria: Criteria = Criteria()


class Definition(Section, frozen=True):
    name: str
    description: str
    schema: Json
    effect: Effect


class Asked(Section, frozen=True):
    message: str
    schema: Json


class Recording(Section, frozen=True):
    tool: str
    arguments: Json
    result: str
    failed: bool = False
    questions: tuple[Asked, ...] = ()


class Outside(Section, frozen=True):
    """What stands in for everything beyond the scratch copy."""

    tools: tuple[Definition, ...] = ()
    recordings: tuple[Recording, ...] = ()


def is_prose(name: str, value: Any) -> bool:
    """Wording that no two runs repeat, unlike an id, a path or a statement."""
    exact = name in ("sql", "command", "path", "to", "url")
    return not exact and isinstance(value, str) and len(value.split(maxsplit=3)) > 3
