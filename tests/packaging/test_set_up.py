import os
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="scripts stand in for other Pythons")


@pytest.fixture
def installation(monkeypatch, tmp_path):
    """The set-up, started by a Python of another version, with nothing on PATH."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "packaging")
    import installation

    monkeypatch.setattr(installation, "_THIS_PYTHON", str(program(tmp_path / "python3", "echo 3.99")))
    monkeypatch.setattr(installation, "_FETCHED", tmp_path / "nothing")
    monkeypatch.setenv("PATH", str(tmp_path))
    return installation


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_another_python_finds_the_wanted_one_on_the_path(installation, tmp_path):
    wanted = program(tmp_path / f"python{installation.PYTHON}", f'exec "{sys.executable}" "$@"')

    assert installation.find_python() == str(wanted)


def test_a_stand_in_with_no_python_behind_it_is_passed_over(installation, tmp_path):
    program(tmp_path / f"python{installation.PYTHON}", "exit 127")

    assert installation.find_python() is None
