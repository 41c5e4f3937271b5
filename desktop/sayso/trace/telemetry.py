"""Sends each run to the user's OpenTelemetry collector, if they have set one."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from sayso.errors import StorageError
from sayso.journal import events as ev
from sayso.journal.state import Conversation
from sayso.models.presets import is_loopback
from sayso.settings.file import SettingsFile
from sayso.settings.keys import Keys
from sayso.settings.telemetry import Telemetry
from sayso.trace.redaction import Redactor

_MOST_UNDER_WAY = 16
_SECONDS_AT_EXIT = 3.0
_FRESH = 2.0  # an older event is one that another process wrote, and has sent


def header_key(endpoint: str, header: str) -> str:
    """The name of a header's value in `Keys`. It holds the address, so no other can be given it."""
    return f"telemetry {header.lower()} {endpoint}"


class TelemetryExporter:
    def __init__(self, settings: SettingsFile, keys: Keys, redactor: Redactor) -> None:
        self.problem = ""  # with the latest export
        self._settings = settings
        self._keys = keys
        self._redactor = redactor
        self._threads: list[threading.Thread] = []

    def notice(self, conversation: Conversation, event: ev.Event | ev.Delta) -> None:
        """A session's listener."""
        if not isinstance(event, ev.RunFinished) or time.time() - event.at > _FRESH:
            return
        try:
            settings = self._settings.read()
        except StorageError:  # the run has ended with that very message
            return
        if not (chosen := settings.telemetry).endpoint:
            return
        from sayso.trace.genai import latest_stretch

        run = conversation.run_at(event.parent)
        records = latest_stretch(run)
        stays_here = any(map(settings.is_local_only, conversation.workspaces)) and not is_loopback(
            chosen.endpoint
        )
        allowed = chosen.content and not stays_here and not conversation.withheld - {0}
        redaction = self._redactor.prepare(conversation) if allowed else None

        def send(headers: dict[str, str]) -> bool:
            from sayso.trace import otlp

            contents = redaction.apply([x.content for x in records]) if redaction else [{}] * len(records)
            spans = [*zip(records, contents, strict=True)]
            return otlp.send(chosen.endpoint, headers, conversation.id, run.seq, spans)

        self._threads = [thread for thread in self._threads if thread.is_alive()]
        if len(self._threads) < _MOST_UNDER_WAY:
            # A daemon, so that a collector which hangs cannot keep Sayso from quitting.
            self._threads.append(threading.Thread(target=partial(self._export, chosen, send), daemon=True))
            self._threads[-1].start()

    async def close(self) -> None:
        deadline = time.monotonic() + _SECONDS_AT_EXIT
        for thread in self._threads:
            await asyncio.to_thread(thread.join, max(0, deadline - time.monotonic()))

    def _export(self, chosen: Telemetry, send: Callable[[dict[str, str]], bool]) -> None:
        try:
            values = {name: self._keys.get(header_key(chosen.endpoint, name)) for name in chosen.headers}
            sent = send({name: value for name, value in values.items() if value})
            self.problem = "" if sent else f"{chosen.endpoint} did not take the latest trace."
        except Exception as error:  # its message might repeat a header
            self.problem = f"The latest trace was not sent to {chosen.endpoint} ({type(error).__name__})."
        if self.problem:
            logging.getLogger(__name__).warning(self.problem)
