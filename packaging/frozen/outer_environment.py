"""Gives the programs that the frozen app starts the user's environment, and not the app's own.

PyInstaller points library and plug-in paths into the app. Inherited, they would make git, a browser
or a server load the app's libraries. This process has read them already, and a child that is Sayso
sets them again.
"""

import os
import sys

_AT_START = dict(os.environ)


def restore() -> None:
    variables = {name: value for name, value in _AT_START.items() if not name.startswith("_PYI_")}
    if sys.platform == "linux":
        variables.pop("LD_LIBRARY_PATH", None)
        if (original := variables.pop("LD_LIBRARY_PATH_ORIG", None)) is not None:
            variables["LD_LIBRARY_PATH"] = original
    elif sys.platform == "win32":
        import ctypes

        os.add_dll_directory(sys.prefix)  # unlike the launcher's setting, this is not inherited
        ctypes.windll.kernel32.SetDllDirectoryW(None)
    os.environ.clear()
    os.environ.update(variables)
