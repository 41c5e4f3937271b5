"""Dispatches a command, importing only what it needs."""

import gc
import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TextIO

from sayso.cli.options import UsageError, resolve_options, resolve_workspace, with_credentials
from sayso.cli.parser import parse
from sayso.errors import SaysoError
from sayso.journal.values import RunOptions
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.schema import Settings
from sayso.text import visible

if TYPE_CHECKING:
    from sayso.engine import Engine


def run_command_line(
    arguments: Sequence[str], settings: SettingsFile, folders: Folders, load_engine: Callable[[], Engine]
) -> int:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, or an app without a console
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    flags = parse(arguments)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")  # those of libraries are for developers, who can pass -W
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = _dispatch(flags, settings, folders, load_engine)
        sys.stdout.flush()  # here, so that a full disk is reported
        return code
    except SaysoError as error:
        print(f"sayso: {visible(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        reader_left = isinstance(error, BrokenPipeError)  # as `head` does, which is no news
        _write_or_drop(sys.stderr, "" if reader_left else f"sayso: {visible(str(error))}\n")
        _write_or_drop(sys.stdout, "")
        return 1
    except KeyboardInterrupt:
        return 4


def _write_or_drop(stream: TextIO, text: str) -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python fails again at exit


def _dispatch(
    flags: Namespace, settings: SettingsFile, folders: Folders, load_engine: Callable[[], Engine]
) -> int:
    if flags.command == "window" and flags.tour and (flags.json or not _has_display()):
        flags.command = "tour"
    if flags.command == "window":
        return _open_window(flags, settings, folders, load_engine)
    gc.set_threshold(100_000)  # imports make no garbage, and collecting during them costs 0.2 s
    if flags.command in ("doctor", "backup", "restore"):
        from sayso.cli.upkeep import run_upkeep

        return run_upkeep(flags, settings, folders, load_engine)
    if flags.command == "trace" and not flags.export:
        from sayso.cli.trace import show_trace, stored_conversation

        if conversation := stored_conversation(folders, flags.conversation):  # else an eval's, perhaps
            return show_trace(flags, conversation)
    from sayso.cli.commands import run_headless

    return run_headless(flags, settings, load_engine)


def _open_window(
    flags: Namespace, settings: SettingsFile, folders: Folders, load_engine: Callable[[], Engine]
) -> int:
    if flags.folder:
        try:
            flags.workspace = resolve_workspace(flags.folder)
        except UsageError:
            raise UsageError(f"{flags.folder} is neither a command nor a folder. See sayso --help.") from None
    given = resolve_options(flags, Settings())  # bad flags are reported here, not in the window
    if not _has_display():
        raise SaysoError("There is no display for the window. Without one, use sayso run PROMPT.")

    def launch(engine: Engine) -> RunOptions:
        return with_credentials(resolve_options(flags, settings.read()), flags, engine.keys)

    from sayso.ui.app import open_window

    # A window that is open already can take over a folder, but not the other options.
    alone = bool(flags.database) or given != RunOptions(workspace=given.workspace)
    return open_window(
        settings, load_engine, launch, folders=folders, folder=given.workspace, tour=flags.tour, alone=alone
    )


def _has_display() -> bool:
    return sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    )
