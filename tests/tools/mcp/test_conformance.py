"""The official suite's client scenarios.

It starts a command for each. That only relays the scenario to this process, which loads the SDK once.
"""

import asyncio
import json
import subprocess
import sys

import pytest

from sayso.errors import SaysoError
from tests.support.mcp_servers import conformance_suite
from tests.tools.mcp.conformance_client import play

RELAY = """
import os, socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as test:
    context = os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")
    test.sendall(f"{os.environ['MCP_CONFORMANCE_SCENARIO']} {sys.argv[2]} {context}\\n".encode())
    test.recv(1)
"""
ALL_SCENARIOS = 48
EXTENSIONS = ("auth/client-credentials", "auth/enterprise", "auth/dpop", "auth/wif", "sep-2640")
MUST_GIVE_UP = {
    "auth/scope-retry-limit",
    "auth/resource-mismatch",
    "auth/iss-supported-missing",
    "auth/iss-wrong-issuer",
    "auth/iss-unexpected",
    "auth/iss-normalized",
    "auth/metadata-issuer-mismatch",
}


@pytest.mark.timeout(900)
async def test_every_scenario_of_the_core_protocol_passes(tmp_path):
    arrivals = asyncio.Queue()
    (tmp_path / "relay.py").write_text(RELAY)
    gave_up, played = {}, []
    async with await asyncio.start_server(lambda *ends: arrivals.put_nowait(ends), "127.0.0.1") as listener:
        relay = f'"{sys.executable}" -IS "{tmp_path / "relay.py"}" {listener.sockets[0].getsockname()[1]}'
        suite = conformance_suite("client", "--suite", "all", "--timeout", "600000", "--command", relay)
        with (tmp_path / "output").open("wb") as output:
            process = subprocess.Popen(
                [suite["command"], *suite["args"], "-o", "results"],
                cwd=tmp_path,
                stdout=output,
                stderr=output,
            )
        try:
            # One at a time, and after all have started, since one of them checks a delay.
            async with asyncio.timeout(120):
                waiting = [await arrivals.get() for _ in range(ALL_SCENARIOS)]
            requests = [
                ((await reader.readline()).decode().split(" ", 2), writer) for reader, writer in waiting
            ]
            for (scenario, url, context), writer in sorted(requests, key=lambda request: request[0]):
                if not scenario.startswith(EXTENSIONS):
                    played.append(scenario)
                    (folder := tmp_path / str(len(played))).mkdir()
                    try:
                        await play(scenario, url, json.loads(context), folder)
                    except SaysoError as error:
                        gave_up[scenario] = str(error)
                writer.close()
            await asyncio.to_thread(process.wait, 120)
        finally:
            process.kill()

    assert len(played) == 38
    assert {
        scenario: faults for scenario in played if (faults := faults_in(tmp_path / "results", scenario))
    } == {}
    assert set(gave_up) == MUST_GIVE_UP, gave_up


def faults_in(results, scenario):
    (path,) = results.glob(f"{scenario}-2???-*/checks.json")
    checks = json.loads(path.read_bytes())
    assert any(check["status"] == "SUCCESS" for check in checks), (scenario, checks)
    return [x.get("errorMessage", x["description"]) for x in checks if x["status"] in ("FAILURE", "WARNING")]
