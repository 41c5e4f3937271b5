import pytest


@pytest.fixture
def flags(model, workspace):
    return ["--workspace", workspace, "--base-url", model.url, "--model", "scripted"]
