"""Takes the engine apart, and hands each part of the window what it uses."""

from sayso.agent.engine import Engine
from sayso.settings.file import SettingsFile
from sayso.ui.bridge import Bridge, Jobs
from sayso.ui.desk import SETTINGS, Desk
from sayso.ui.notifier import Notifier
from sayso.ui.providers import ProviderEditor
from sayso.ui.settings_page import SettingsPage
from sayso.ui.theme import Theme
from sayso.ui.window import Window


def assemble(
    window: Window, theme: Theme, settings: SettingsFile, engine: Engine, *, notify: bool
) -> tuple[Desk, Jobs]:
    jobs = Jobs(window)
    jobs.failed.connect(window.notice.say)
    desk = Desk(window, theme, settings, Bridge(engine.conversations, jobs, window), jobs)
    if notify:
        desk.waits_unseen.connect(Notifier(window).notify)

    def settings_page() -> SettingsPage:
        providers = ProviderEditor(settings, engine.keys, engine.models, lambda: desk.options)
        providers.changed.connect(desk.adopt_provider)
        page = SettingsPage(settings, theme, providers)
        page.done.connect(window.show_conversation)
        return page

    window.add_page(SETTINGS, settings_page)
    window.bind("Ctrl+,", lambda: window.show_page(SETTINGS))
    return desk, jobs
