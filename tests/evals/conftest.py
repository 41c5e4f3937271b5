import os

import pytest

from sayso.agent.recipes import Recipes
from sayso.agent.staffing import Staffing
from sayso.evals.evals import Evals


@pytest.fixture
async def evals(chat):
    engine = chat.engine
    staffing = Staffing(chat.settings, engine.keys, engine.models, engine.assistants)
    evals = Evals(
        chat.folders, os.environ, staffing, Recipes(engine.recipes), engine.embedder, engine.redactor
    )
    yield evals
    await evals.close()


@pytest.fixture
def save(chat, evals):
    async def save(name="Mine", run=-1):
        return await evals.save_run(chat.session.log, chat.conversation.runs[run], name)

    return save


@pytest.fixture
def trial(chat, evals):
    async def trial(name="Mine"):
        results = await evals.run([name], evals.variants(chat.options))
        assert not results.stopped
        return results.trials[0]

    return trial
