"""The protocol's own reference servers."""

import json
import os
from subprocess import DEVNULL

import msgspec
import psutil
import pytest

from sayso.settings.servers import Server
from tests.support.chat import eventually
from tests.support.mcp_servers import everything_server, time_server

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(params=["stdio", "streamableHttp", "sse"])
async def everything(request):
    entry = everything_server(request.param)
    if request.param == "stdio":
        yield entry
        return
    command = [entry["command"], *entry["args"]]
    with psutil.Popen(command, env=os.environ | {"PORT": "0"}, stdout=DEVNULL, stderr=DEVNULL) as process:
        try:
            (listener,) = await eventually(process.net_connections)
            assert listener.laddr.ip == "127.0.0.1"
            yield {
                "url": f"http://127.0.0.1:{listener.laddr.port}/{'sse' if request.param == 'sse' else 'mcp'}"
            }
        finally:
            process.kill()


async def test_everything(chat, user, everything):
    server = await user.connect(msgspec.convert(everything | {"name": "everything", "trusted": True}, Server))

    assert "is 5" in (await user.read("everything__get-sum", a=2, b=3))[1]
    await user.read("everything__get-tiny-image")
    assert chat.calls[-1].finished.images

    await user.approve("everything__trigger-elicitation-request")
    asked = await user.answer("accept", {"name": "Made Up", "check": True})
    status, text = await user.outcome()
    assert (status, asked.asker, "Made Up" in text) == ("ok", "everything", True)
    assert f'"integer": {asked.schema["properties"]["integer"]["default"]}' in text

    prompts = {prompt.name: prompt for prompt in await chat.engine.servers.slash_commands(chat.options)}
    assert "Oslo" in await prompts["everything__args-prompt"].expand("Oslo")
    (content,) = await server.read_resource((await server.resources())[0].uri)
    assert content.content.startswith("#")


async def test_time(user):
    await user.connect(msgspec.convert(time_server() | {"name": "time", "trusted": True}, Server))

    _, text = await user.read(
        "time__convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo"
    )

    assert "T21:00" in json.loads(text)["target"]["datetime"]
    assert (await user.read("time__get_current_time", timezone="Nowhere/Land"))[0] == "error"
