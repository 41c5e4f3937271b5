"""Where traces go, if the user has an OpenTelemetry collector."""

import asyncio
from collections.abc import Callable

import msgspec
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from sayso.errors import SaysoError
from sayso.settings.file import SettingsFile
from sayso.settings.keys import Keys
from sayso.settings.telemetry import Telemetry
from sayso.trace.telemetry import header_key
from sayso.ui.bridge import Jobs
from sayso.ui.controls import STRETCH, Button, FormRows, across, box, down
from sayso.ui.page_parts import PageJobs, check_box, line_edit
from sayso.ui.providers import ONLY_IN_MEMORY

_BAD_HEADERS = (
    "Write headers as name=value, with commas between them. A name has only letters, digits, - and _."
)
_BAD_ADDRESS = "The address should look like http://localhost:4318, with no password and no query."


class TelemetryForm(QWidget):
    def __init__(self, settings: SettingsFile, keys: Keys, problem: Callable[[], str], jobs: Jobs) -> None:
        super().__init__()
        self._settings = settings
        self._keys = keys
        self._problem = problem
        self._jobs = PageJobs(jobs, self)
        self._saved: Telemetry | None = None
        self._endpoint = line_edit("Collector's address", placeholder="http://localhost:4318")
        self._headers = line_edit("Headers")
        self._headers.setEchoMode(QLineEdit.EchoMode.Password)
        self._content = check_box("Also send messages, arguments and results")
        self._off = Button("Turn off", lambda: self._jobs.start(self._save("", "")))
        save = Button("Save", self._submit, "primary", name="Save the collector")
        rows = FormRows()
        rows.add("Address", self._endpoint)
        rows.add("Headers", self._headers)
        rows.add("", self._content)
        rows.add("", box(down(across(save, self._off, STRETCH), self._jobs.status)))
        self.setLayout(rows)

    def showEvent(self, event: QShowEvent) -> None:
        self._jobs.status.say(self._problem(), "problem")
        with self._jobs.reporting():
            if (saved := self._settings.read().telemetry) != self._saved:
                self._show(saved)

    def _show(self, saved: Telemetry) -> None:
        self._saved = saved
        self._endpoint.setText(saved.endpoint)
        self._content.setChecked(saved.content)
        self._headers.clear()
        kept = f"Leave empty to keep {', '.join(saved.headers)}"
        self._headers.setPlaceholderText(kept if saved.headers else "If it needs any: name=value,name=value")
        self._off.setVisible(bool(saved.endpoint))

    def _submit(self) -> None:
        self._jobs.start(self._save(self._endpoint.text().strip(), self._headers.text()))

    async def _save(self, endpoint: str, typed: str) -> None:
        old = self._settings.read().telemetry
        pairs = (pair.partition("=") for pair in typed.split(",") if pair.strip())
        headers = {name.strip(): value.strip() for name, _, value in pairs}
        # Their values are filed under the address, so another collector is never given them.
        names = tuple(headers) or (old.headers if endpoint == old.endpoint else ())
        _check({"endpoint": endpoint}, _BAD_ADDRESS)
        _check({"headers": names}, _BAD_HEADERS)
        if not all(headers.values()):
            raise SaysoError(_BAD_HEADERS)
        new = Telemetry(endpoint, self._content.isChecked(), names) if endpoint else Telemetry()
        self._settings.update(telemetry=new)
        self._show(new)
        if await asyncio.to_thread(self._file_headers, old, new, headers):
            self._jobs.status.say(
                "Saved. Each run's trace goes there." if endpoint else "No traces are sent.", "success"
            )
        else:
            self._jobs.status.say(ONLY_IN_MEMORY, "warning")

    def _file_headers(self, old: Telemetry, new: Telemetry, values: dict[str, str]) -> bool:
        given = (name for name in new.headers if name in values)
        stored = [self._keys.store(header_key(new.endpoint, name), values[name]) for name in given]
        for name in old.headers:
            if old.endpoint != new.endpoint or name not in new.headers:
                self._keys.forget(header_key(old.endpoint, name))
        return all(stored)


def _check(fields: dict[str, object], advice: str) -> None:
    try:
        msgspec.convert(fields, Telemetry)
    except msgspec.ValidationError:
        raise SaysoError(advice) from None
