"""Start-up and shut-down. The window takes typing before anything slow is imported."""

import signal
from collections.abc import Callable
from contextlib import closing, suppress
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from sayso.errors import DamagedDatabase, SaysoError
from sayso.journal.values import RunOptions
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders, make_private
from sayso.ui.collector import Collector
from sayso.ui.instance import Instance, Request
from sayso.ui.theme import Theme
from sayso.ui.window import Window

if TYPE_CHECKING:
    from sayso.engine import Engine

_SLOW_TO_IMPORT = ("markdown_it", "pygments.lexers")
_NEEDED_FOR_THE_FIRST_MESSAGE = "sayso.models.connection"


def open_window(
    settings: SettingsFile,
    load_engine: Callable[[], Engine],
    launch: Callable[[Engine], RunOptions],
    *,
    folders: Folders,
    folder: str | None,
    tour: bool,
    alone: bool,
) -> int:
    """Unless it must be `alone`, a window that is open already comes forward instead, and does the rest."""
    app = QApplication(["sayso"])
    with suppress(OSError):  # reported once the window is up
        make_private(folders.data)
    instance = Instance(folders.data)
    if not alone and instance.hand_over(Request(folder, tour)):
        return 0
    Collector(app)
    app.setApplicationName("Sayso")
    app.setDesktopFileName("sayso")
    app.setQuitOnLastWindowClosed(False)  # the loop must outlive the window, to shut down cleanly
    choice = "system"
    with suppress(SaysoError):  # reported once the window is up
        choice = settings.read().theme
    theme = Theme(app, choice)
    application = Application(theme, settings, folders)
    application.window.show()
    app.processEvents()
    if tour:
        application.take(Request(tour=True))
    instance.requested.connect(application.take)
    application.window.closed.connect(instance.stop_listening)
    instance.listen()

    import asyncio

    from sayso.ui.event_loop import EventLoop

    async def main() -> int:
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # on Windows
                asyncio.get_running_loop().add_signal_handler(number, application.window.quit)
        return await application.run(load_engine, launch, notify=True)

    with closing(instance), asyncio.Runner(loop_factory=EventLoop) as runner:
        return runner.run(main())


class Application:
    """The window from its first paint until it has closed and the engine has stopped."""

    def __init__(self, theme: Theme, settings: SettingsFile, folders: Folders) -> None:
        self.window = Window(theme)
        layout = QSettings(str(folders.data / "window.ini"), QSettings.Format.IniFormat, self.window)
        self.window.recall(layout)
        self.window.closed.connect(lambda: self.window.remember(layout))
        self.ready = False
        self._theme = theme
        self._settings = settings
        self._folders = folders
        self._early: list[str] = []
        self._requests: list[Request] = []
        self._serve: Callable[[Request], None] = self._requests.append
        self.window.composer.submitted.connect(self._hold)

    def take(self, request: Request) -> None:
        """What a later launch asks for."""
        self.window.come_forward()
        self._serve(request)

    async def run(
        self, load_engine: Callable[[], Engine], launch: Callable[[Engine], RunOptions], *, notify: bool
    ) -> int:
        import asyncio

        window = self.window
        closed = asyncio.Event()
        window.closed.connect(closed.set)
        if not window.isVisible():
            closed.set()
        try:
            engine = await asyncio.to_thread(_load, load_engine)
        except SaysoError as error:
            window.composer.text = "\n\n".join(filter(None, [self._release_early(), window.composer.text]))
            message = f"Sayso could not start. {error}"
            window.composer.submitted.connect(lambda: window.notice.say(message))
            window.notice.say(message)
            if isinstance(error, DamagedDatabase):
                from sayso.ui.bridge import Jobs
                from sayso.ui.upkeep import Restoring

                window.trays.addWidget(Restoring(self._folders, Jobs(window), window.close))
            await closed.wait()
            return 1
        try:
            from sayso.ui.assembly import assemble

            whole = assemble(window, self._theme, self._settings, self._folders, engine, notify=notify)
            early = self._release_early()
            window.notice.hide()
            options = RunOptions()
            with whole.jobs.reporting():
                options = launch(engine)
            whole.begin(options, early)
            self._serve = whole.serve
            for request in self._requests:
                whole.serve(request)
            self.ready = True
            whole.jobs.start(asyncio.to_thread(import_module, _NEEDED_FOR_THE_FIRST_MESSAGE))
            await closed.wait()
            await whole.close()
        finally:
            await engine.close()
        return 0

    def _hold(self, text: str) -> None:
        self._early.append(text)
        self.window.composer.text = ""
        self.window.notice.say("Sayso is starting. Your message will be sent in a moment.")

    def _release_early(self) -> str:
        self.window.composer.submitted.disconnect(self._hold)
        return "\n\n".join(self._early)


def _load(load_engine: Callable[[], Engine]) -> Engine:
    for name in _SLOW_TO_IMPORT:
        import_module(name)
    return load_engine()
