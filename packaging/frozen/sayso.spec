# PyInstaller's recipe, run by packaging/build.py --frozen. The macOS and Windows parts have not been run.
# It builds a folder: a single file would unpack itself at every start, and again for each worker.

import json
import shutil
import sys
import sysconfig
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

HERE = Path(SPECPATH)

# Packages that import their own modules by name, or from compiled code. PyInstaller's hooks see to others.
LOADED_BY_NAME = """
    sayso sayso_resources apsw chardet charset_normalizer genai_prices huggingface_hub msgspec openai psycopg
    pydantic_monty rattler sqlglot tokenizers trafilatura
""".split()
WITH_DATA = ["chardet", "sayso_resources", "trafilatura", "tree_sitter_bash"]
UNUSED_MODULES = ["apsw.tests", "pip", "readline", "setuptools", "tkinter"]
# Each of these plug-ins would bring large libraries with it.
UNUSED_QT = ("libqgtk3", "eglfs", "egldeviceintegrations", "virtualkeyboard", "Qt6Qml", "Qt6Quick", "Qt6EglF")
LEFT_OUT = (*UNUSED_QT, "direct_url.json")  # which names the folder of the build
# Other Linux libraries stay the system's: a copy of fontconfig or libstdc++ breaks a newer desktop.
BUNDLED_LIBRARIES = "bz2 crypto expat ffi lzma sqlite3 ssl xcb-* xkbcommon*".split()


def add_bubblewrap(target):
    """Copied as it is, since it finds its library beside itself."""
    prefix = Path(sys.prefix, "bubblewrap")
    for name in ("bin/bwrap", "lib/libcap.so.2"):
        (target / name).parent.mkdir(parents=True)
        shutil.copy(prefix / name, target / name)
    for package in ("bubblewrap", "libcap"):
        (record,) = prefix.glob(f"conda-meta/{package}-*.json")
        unpacked = Path(json.loads(record.read_bytes())["extracted_package_dir"])
        shutil.copytree(unpacked / "info" / "licenses", target / "licenses" / package)


def prefer_pythons_own(entry):
    """Qt's hook brings the system's OpenSSL, which is too old for a Python that has its own."""
    name, _, kind = entry
    own = Path(sys.base_prefix, "lib", name)
    return (name, str(own), kind) if kind == "BINARY" and own.is_file() else entry


def draw_icon():
    """A PNG, which PyInstaller turns into the system's own format."""
    from PySide6.QtCore import QSize
    from PySide6.QtGui import QImageReader

    reader = QImageReader(str(files("sayso_resources") / "icons" / "sayso.svg"))
    reader.setScaledSize(QSize(1024, 1024))
    path = str(Path(workpath, "sayso.png"))
    if not reader.read().save(path):
        sys.exit(f"The icon could not be drawn: {reader.errorString()}")
    return path


analysis = Analysis(
    [str(HERE / "launch.py")],
    pathex=[str(HERE)],
    runtime_hooks=[str(HERE / "first_hook.py")],
    hiddenimports=[
        "sayso_resources.sample.clinic_server",
        *(module for package in LOADED_BY_NAME for module in collect_submodules(package)),
    ],
    binaries=[(shutil.which("monty", path=sysconfig.get_path("scripts")), ".")],
    datas=[
        *copy_metadata("sayso", recursive=True),  # versions, entry points and licences
        *(entry for package in WITH_DATA for entry in collect_data_files(package)),
        # Alembic reads these as files.
        *collect_data_files("sayso", include_py_files=True, includes=["journal/migrations/**/*.py"]),
    ],
    excludes=UNUSED_MODULES,
)
if sys.platform == "linux":
    analysis.exclude_system_libraries([f"lib{name}.so*" for name in BUNDLED_LIBRARIES])
    analysis.binaries = [*map(prefer_pythons_own, analysis.binaries)]
binaries, datas = (
    [entry for entry in entries if not any(name in entry[0] for name in LEFT_OUT)]
    for entries in (analysis.binaries, analysis.datas)
)

modules = PYZ(analysis.pure)
icon = None if sys.platform == "linux" else draw_icon()
# On Windows a program either has a console or has none, so the window gets one of its own.
consoles = {"sayso": sys.platform != "darwin"} | ({"sayso-window": False} if sys.platform == "win32" else {})
programs = [
    EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)
    for name, console in consoles.items()
]
folder = COLLECT(*programs, binaries, datas, name="sayso")
if sys.platform == "linux":
    add_bubblewrap(Path(DISTPATH, "sayso", "_internal", "bubblewrap"))
elif sys.platform == "darwin":
    BUNDLE(folder, name="Sayso.app", icon=icon, bundle_identifier="app.sayso.Sayso", version=version("sayso"))
