import json

from tests.knowledge.tool_server import configure, definitions
from tests.support.command import sayso


def test_each_line_gets_a_list_of_names(tmp_path):
    tools = {f"ship_{number}": "Ship a parcel." for number in range(12)} | {"getWeather": "查询天气"}
    config = configure(tmp_path, {"shop": definitions(tools)})

    done = sayso("tools", "search", "--mcp-config", config, input="\ufeffweather\r\n\n天气\nparcels")

    weather, blank, chinese, parcels = map(json.loads, done.stdout.splitlines())
    assert (weather, blank, chinese) == (["shop__getWeather"], [], ["shop__getWeather"])
    assert len(parcels) == 10
    assert done.returncode == 0
    assert "by keywords" in done.stderr


def test_a_server_that_does_not_start_is_an_error(tmp_path):
    config = tmp_path / "servers.json"
    config.write_text(json.dumps({"mcpServers": {"shop": {"command": str(tmp_path / "missing")}}}))

    done = sayso("tools", "search", "--mcp-config", config, input="weather\n")

    assert (done.returncode, done.stdout) == (1, "")
    assert "shop" in done.stderr
