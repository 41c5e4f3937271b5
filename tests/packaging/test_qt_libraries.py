import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import PySide6
import pytest

SYSTEM_PACKAGES = Path(__file__).resolve().parents[2] / "packaging" / "system_packages.py"
QT = Path(PySide6.__file__).with_name("Qt")
C_RUNTIME = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


def outside_libraries(binary):
    listing = subprocess.check_output(["readelf", "--dynamic", binary], text=True)
    needed = set(re.findall(r"\(NEEDED\).*\[(.+)\]", listing))
    bundled = {name for name in needed if (QT / "lib" / name).exists()}
    return (needed - bundled).union(*(outside_libraries(QT / "lib" / name) for name in bundled))


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("readelf"), reason="needs Linux and readelf")
def test_the_set_up_knows_every_library_that_qt_links_to():
    binaries = [QT / "plugins" / "platforms" / "libqxcb.so", QT / "lib" / "libQt6Widgets.so.6"]
    linked = {name for binary in binaries for name in outside_libraries(binary) if not C_RUNTIME.match(name)}
    assert linked == set(runpy.run_path(SYSTEM_PACKAGES)["QT_LIBRARIES"])
