import pytest

from sayso.agent.decisions import Decision
from tests.support.model import call, say


class Runner:
    def __init__(self, chat, model):
        self._chat = chat
        self._model = model

    def start(self, code):
        self._model.script(call("run_python", code=code), say("Done."))
        self._chat.send()

    async def __call__(self, code):
        self.start(code)
        return await self.result()

    async def approve(self, count):
        cards = await self._chat.cards(count)
        self._chat.session.decide([Decision(card.id, "approve") for card in cards])
        return cards

    async def result(self):
        await self._chat.ending()
        script = self._chat.calls[0]
        whole = self._chat.full_result(script)
        return whole.read_text(encoding="utf-8") if whole else script.finished.result


@pytest.fixture
def script(chat, model):
    return Runner(chat, model)
