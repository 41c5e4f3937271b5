"""A recipe: a prompt or a script, saved with parameters and run as /name."""

import re
import shlex
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from sayso.errors import SaysoError
from sayso.settings.section import Section

Value = str | int | float


class Parameter(Section, frozen=True):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*\Z")]
    type: Literal["text", "integer", "number"] = "text"
    default: Value | None = None

    def read(self, text: str) -> Value:
        if self.type == "text":
            return text
        if not re.fullmatch(r"-?[0-9]{1,18}" + (r"(\.[0-9]+)?" if self.type == "number" else ""), text):
            raise ValueError(f"{self.name} must be {'a whole' if self.type == 'integer' else 'a'} number")
        return int(text) if self.type == "integer" else float(text)


class Recipe(Section, frozen=True):
    name: Annotated[str, Meta(pattern=r"^\w[\w-]{0,59}\Z")]
    description: str = ""
    prompt: str = ""  # with {name} for each parameter
    script: str = ""  # for run_python, with each parameter as a variable
    parameters: tuple[Parameter, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.prompt.strip()) == bool(self.script.strip()):
            raise ValueError("a recipe has either a `prompt` or a `script`")

    @property
    def usage(self) -> str:
        return " ".join(x.name if x.default is None else f"[{x.name}]" for x in self.parameters)

    def filled(self, typed: str) -> str:
        """The prompt or the script, with the values that were typed after /name."""
        try:
            values = self._values(typed)
        except ValueError as error:
            raise SaysoError(f"{error}. Use: /{self.name} {self.usage}".strip()) from None
        if self.script:  # as literals, so that a value is never code
            return "".join(f"{name} = {value!r}\n" for name, value in values.items()) + self.script
        return re.sub(r"\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), self.prompt)

    def _values(self, typed: str) -> dict[str, Value]:
        given = typed_arguments(typed, [parameter.name for parameter in self.parameters])
        values = {}
        for parameter in self.parameters:
            if parameter.name in given:
                values[parameter.name] = parameter.read(given[parameter.name])
            elif parameter.default is not None:
                values[parameter.name] = parameter.default
            else:
                raise ValueError(f"{parameter.name} is missing")
        return values


def typed_arguments(typed: str, names: Sequence[str]) -> dict[str, str]:
    """What follows /name: values in order or as name=value. Raises ValueError.

    Double quotes hold words together, and the last parameter takes the rest.
    """
    reader = shlex.shlex(typed, posix=True)
    # Backslashes and apostrophes are ordinary in paths and prose.
    reader.whitespace_split, reader.commenters, reader.escape, reader.quotes = True, "", "", '"'
    try:
        words = list(reader)
    except ValueError:
        raise ValueError('A quotation mark (") is not closed') from None
    given, loose = {}, []
    for word in words:
        name, sign, value = word.partition("=")
        if sign and name in names:
            given[name] = value
        else:
            loose.append(word)
    free = [name for name in names if name not in given]
    if loose and not free:
        raise ValueError(f"There is no parameter for “{loose[0]}”")
    if len(loose) > len(free):
        loose[len(free) - 1 :] = [" ".join(loose[len(free) - 1 :])]
    return given | dict(zip(free, loose, strict=False))
