"""Drives the real engine in this process, as a front end would."""

import asyncio
import os

from msgspec.structs import replace

from sayso.journal.values import RunOptions
from sayso.main import build_engine
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders


async def eventually(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.002)
    return value


class Chat:
    def __init__(self, model, workspace):
        self.folders = Folders.from_environment(os.environ)
        self.settings = SettingsFile(self.folders.settings)
        self.options = RunOptions(base_url=model.url, model="scripted", workspace=str(workspace))
        self.events = []
        self._extra_tools = ()
        self.engine = build_engine(self.folders, self.settings, os.environ, [self])
        self.use(self.engine.conversations.create())

    def connect(self, *tools):
        self._extra_tools += tools

    async def tools(self, options):
        return self._extra_tools

    def use(self, session):
        self.session = session
        self.conversation = session.conversation
        session.subscribe(self.events.append)

    def start_another(self):
        self.events.clear()
        self.use(self.engine.conversations.create())

    def send(self, text="Do it.", **options):
        self.options = replace(self.options, **options)
        self.session.send(text, self.options)

    async def ask(self, text="Do it.", **options):
        """Send a message, and return how its run ended."""
        self.send(text, **options)
        return await self.ending()

    async def ending(self):
        async with asyncio.timeout(30):
            await self.session.settled()
        return self.conversation.last_run.finished

    async def cards(self, count):
        pending = self.conversation.open_approvals
        await eventually(lambda: len(pending) >= count or not self.session.running)
        assert len(pending) == count, (self.conversation.last_run.finished, self.results)
        return sorted(pending.values(), key=lambda call: call.seq)

    async def card(self):
        return (await self.cards(1))[0]

    async def question(self):
        await eventually(lambda: self.conversation.open_questions or not self.session.running)
        assert self.conversation.open_questions, (self.conversation.last_run.finished, self.results)
        return next(iter(self.conversation.open_questions.values()))

    async def restart(self):
        await self.engine.close()
        self.engine = build_engine(self.folders, self.settings, os.environ, [self])
        self.use(self.engine.conversations.open(self.conversation.id))

    @property
    def calls(self):
        return list(self.conversation.calls.values())

    @property
    def statuses(self):
        return [call.finished and call.finished.status for call in self.calls]

    @property
    def results(self):
        return [call.finished and call.finished.result for call in self.calls]

    def told(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def full_result(self, call):
        """The file with all of a result that the model got only the start of."""
        return self.session.log.blobs.path(call.finished.handle) if call.finished.handle else None
