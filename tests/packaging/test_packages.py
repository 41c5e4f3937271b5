import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.upkeep import test_tour as tour

CHECKOUT = Path(__file__).resolve().parents[2]
FOLDERS = ("desktop/sayso", "resources", "docs", "packaging", "tests")
FILES = (
    ".python-version",
    "CHANGELOG.md",
    "LICENSE",
    "MANIFEST.in",
    "README.md",
    "pyproject.toml",
    "setup.py",
)


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_the_packages_hold_the_project_and_the_wheel_plays_the_tour(home, tmp_path, monkeypatch):
    source, dist, installed = tmp_path / "source", tmp_path / "dist", tmp_path / "installed"
    for folder in FOLDERS:
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        shutil.copy(CHECKOUT / name, source)
    project = files_in(source)
    for litter in ("resources/sample/__pycache__/a.pyc", "desktop/sayso/__pycache__/a.pyc", ".venv/a.py"):
        (source / litter).parent.mkdir()
        (source / litter).touch()

    subprocess.run([sys.executable, "-Pm", "build", "--no-isolation", "--outdir", dist, source], check=True)

    with tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        held = {member.name.partition("/")[2] for member in sdist if member.isfile()}
    assert {name for name in held if ".egg-info/" not in name} == project | {"PKG-INFO", "setup.cfg"}
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        wheel.extractall(installed)
    assert files_in(installed / "sayso") == {
        name.removeprefix("desktop/sayso/") for name in project if name.startswith("desktop/")
    }
    assert files_in(installed / "sayso_resources") == {
        name.removeprefix("resources/") for name in project if name.startswith("resources/")
    }
    (metadata,) = set(installed.iterdir()) - {installed / "sayso", installed / "sayso_resources"}
    assert "licenses/LICENSE" in files_in(metadata)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    where = "import sayso, sayso_resources as r; print(sayso.__file__, r.__file__)"
    assert subprocess.check_output([sys.executable, "-c", where], text=True).count(str(installed)) == 2
    tour.test_the_tour_runs_through_the_real_tools(home, tmp_path, monkeypatch)


@pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are Linux's")
def test_the_desktop_entry_is_installed_and_removed(tmp_path):
    app, user = tmp_path / 'My "apps" $1 100%', tmp_path / "user"
    shutil.copytree(CHECKOUT / "packaging/frozen", app)
    shutil.copytree(CHECKOUT / "resources/icons", app / "_internal/sayso_resources/icons")
    (app / "sayso").touch()
    link = user / ".local/bin/sayso"

    def install(*arguments):
        variables = {"HOME": str(user), "PATH": "/usr/bin:/bin"}
        subprocess.run(["sh", app / "install.sh", *arguments], env=variables, check=True)

    install()
    install()
    entry = (user / ".local/share/applications/sayso.desktop").read_text().splitlines()
    assert [line for line in entry if line.startswith("Exec")] == [
        rf'Exec="{tmp_path}/My \\"apps\\" \\$1 100%%/sayso"'
    ]
    assert (user / ".local/share/icons/hicolor/scalable/apps/sayso.svg").is_file()
    assert link.resolve() == app / "sayso"
    install("--remove")
    assert files_in(user) == set()

    link.write_text("pip's")
    install()
    install("--remove")
    assert link.read_text() == "pip's"
