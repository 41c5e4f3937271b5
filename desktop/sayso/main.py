"""The composition root and entry point. The engine is imported late, so that the window shows first."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sayso.cli.entry import run_command_line
from sayso.errors import SaysoError
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders, make_private

if TYPE_CHECKING:
    from sayso.agent.engine import Engine
    from sayso.tools.contract import ToolSource


def main(arguments: Sequence[str] | None = None) -> int:
    folders = Folders.from_environment(os.environ)
    settings = SettingsFile(folders.settings)
    return run_command_line(
        sys.argv[1:] if arguments is None else arguments,
        settings,
        lambda: build_engine(folders, settings, os.environ),
    )


def build_engine(
    folders: Folders,
    settings: SettingsFile,
    environment: Mapping[str, str],
    more_sources: Sequence[ToolSource] = (),
) -> Engine:
    from sayso.agent.conversations import Conversations
    from sayso.agent.engine import Engine
    from sayso.agent.equipment import Outfitter
    from sayso.agent.loop import Agent
    from sayso.journal.store import Store
    from sayso.models.models import Models
    from sayso.settings.keys import Keys
    from sayso.tools.basics import AskUser, CurrentTime
    from sayso.tools.files import file_tools
    from sayso.tools.results import ReadResult
    from sayso.tools.toolbox import FixedTools

    try:
        make_private(folders.data)
    except OSError as error:
        raise SaysoError(f"Sayso cannot use its data folder {folders.data}: {error.strerror}.") from error
    keys = Keys(folders.keyring_service)
    models = Models(settings, keys, environment)
    built_in = FixedTools(*file_tools(), ReadResult(), AskUser(), CurrentTime())
    agent = Agent(settings, folders, keys, models, Outfitter([built_in, *more_sources]))
    return Engine(Conversations(Store(folders.data), agent), keys, models)
