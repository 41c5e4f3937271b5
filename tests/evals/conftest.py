import pytest


@pytest.fixture
def evals(chat):
    return chat.engine.evals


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
