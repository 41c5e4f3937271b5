"""A real sandbox for tests, with conda-forge's bubblewrap so that no root is needed."""

import os
import sys

import pytest

from tests.support.chat import eventually
from tests.support.model import calls, say
from tests.support.programs import conda_programs


def path_with_bubblewrap():
    if sys.platform != "linux":
        pytest.skip("commands are rehearsed only on Linux")
    return os.pathsep.join([str(conda_programs("bubblewrap >=0.11")), os.environ["PATH"]])


def run_command(command, **more):
    return ("run_command", {"command": command, **more})


class Terminal:
    """Has the scripted model ask for one command at a time."""

    def __init__(self, chat, model):
        self._chat = chat
        self._model = model

    def start(self, command, **more):
        self._model.script(calls(run_command(command, **more)), say("Done."))
        self._chat.send()

    async def card(self, command, **more):
        self.start(command, **more)
        return await self._chat.card()

    async def approve(self, call):
        self._chat.session.approve(call.id)
        await self._chat.ending()
        return call.finished

    async def unasked(self, command):
        """The result of a command that must need no approval."""
        self.start(command)
        call = await self._card_or_end()
        assert call.approval is None, call.approval.preview
        return call.finished.result

    async def approved(self, command, **more):
        """The result, after approving the card if there is one."""
        self.start(command, **more)
        call = await self._card_or_end()
        return (call.finished or await self.approve(call)).result

    async def _card_or_end(self):
        chat = self._chat
        await eventually(lambda: chat.conversation.open_approvals or not chat.session.running, 90)
        return chat.calls[-1]
