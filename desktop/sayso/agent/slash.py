"""Messages that start with /name."""

import re
from collections.abc import Sequence

from sayso.errors import SaysoError
from sayso.journal import events as ev
from sayso.journal.values import RunOptions
from sayso.text import shorten, well_formed
from sayso.tools.contract import SlashCommand, SlashSource

_COMMAND = re.compile(r"\s*/([^\s/]+)(?:\s|$)")
_LOADED, _FAILED = "Loaded /", "Could not load /"


class SlashCommands:
    def __init__(self, sources: Sequence[SlashSource]) -> None:
        self._sources = sources

    async def list(self, options: RunOptions) -> Sequence[SlashCommand]:
        """Of two with one name, the earlier source's is used."""
        commands: dict[str, SlashCommand] = {}
        for source in self._sources:
            for command in await source.slash_commands(options):
                commands.setdefault(command.name.casefold(), command)
        return [commands[name] for name in sorted(commands)]

    async def expand(self, message: str, options: RunOptions, run_seq: int) -> ev.NoteAdded | None:
        """What the message brings in, if it starts with a command."""
        if (typed := split_command(message)) is None:
            return None
        name = typed[0]
        command = next((x for x in await self.list(options) if x.name.casefold() == name), None)
        if command is None:
            return None
        try:
            text, label = await command.expand(typed[1]), _LOADED + command.name
        except SaysoError as error:
            text = f"The command /{command.name} failed, so tell the user why: {error}"
            label = f"{_FAILED}{command.name}: {shorten(str(error), 300)}"
        return ev.NoteAdded(parent=run_seq, text=well_formed(text), author="sayso", label=well_formed(label))


def split_command(message: str) -> tuple[str, str] | None:
    """The name and the rest of a message that starts with /name."""
    typed = _COMMAND.match(message)
    return (typed[1].casefold().rstrip(",:"), message[typed.end() :].strip()) if typed else None


def is_expansion(note: ev.NoteAdded) -> bool:
    return note.author == "sayso" and note.label.startswith((_LOADED, _FAILED))
