"""`--model local` from nothing: llama.cpp from conda-forge, and the model from a stand-in for the hub."""

import os
from pathlib import Path

import psutil
import pytest

from tests.support.command import JsonRun
from tests.support.hub import Hub


@pytest.mark.timeout(1800)
def test_from_download_to_an_approved_write(workspace, monkeypatch):
    if not (named := os.environ.get("SAYSO_TEST_GGUF")):
        pytest.skip("SAYSO_TEST_GGUF names no model file")
    weights = Path(named).expanduser()
    prompt = 'Use write_file to create hello.txt with the content "Hello".'
    with Hub(weights) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        with JsonRun(
            "run", prompt, "--workspace", workspace, "--model", f"local:test/model/{weights.name}"
        ) as run:
            card = run.until("approval_requested")
            children = psutil.Process(run.process.pid).children(recursive=True)
            assert "llama-server" in [child.name() for child in children]
            run.send("approve", call=card["call"], arguments={"path": "hello.txt", "content": "Hello"})
            assert run.until("tool_finished")["status"] == "ok"
            run.kill()

    assert (workspace / "hello.txt").read_text() == "Hello"
    _, left = psutil.wait_procs(children, timeout=30)
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
