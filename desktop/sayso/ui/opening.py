"""Handing a file or an address to the system."""

import os
import sys
from pathlib import Path

from PySide6.QtCore import QDir, QProcess, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from sayso.errors import SaysoError
from sayso.ui.controls import confirm

# Opening any other kind may run it: a script, a shortcut, a web page or a workbook with macros.
_ONLY_SHOWN = ".pdf .docx .xlsx .pptx .odt .ods .csv .tsv .txt .md .json .log .png .jpg .jpeg .gif .webp"


def is_document(path: str | Path) -> bool:
    return Path(path).suffix.lower() in _ONLY_SHOWN.split()


def open_file(parent: QWidget, path: str) -> None:
    """Raises SaysoError."""
    real = Path(os.path.realpath(path))
    if not real.is_file():
        raise SaysoError(f"{path} is no longer there.")
    if is_document(real):
        _hand_over(real)
    else:
        detail = "Your system may run a file of this kind rather than show it."
        confirm(parent, f"Open {real.name}?", detail, "Open", lambda: QDesktopServices.openUrl(_url(real)))


def show_in_folder(path: str) -> None:
    """Raises SaysoError."""
    folder = Path(path).parent
    if not folder.is_dir():
        raise SaysoError(f"{folder} is no longer there.")
    if sys.platform == "darwin":  # opening the folder would start it, if it is an application
        QProcess.startDetached("/usr/bin/open", ["-R", path if os.path.lexists(path) else str(folder)])
    elif sys.platform == "win32" and os.path.lexists(path):
        QProcess.startDetached("explorer.exe", ["/select,", QDir.toNativeSeparators(path)])
    else:
        _hand_over(folder)


def offer_address(parent: QWidget, url: QUrl) -> None:
    """A link's words can hide where it goes and what it carries, so the address is shown first."""
    confirm(parent, "Open this address?", whole_address(url), "Open", lambda: QDesktopServices.openUrl(url))


def whole_address(url: QUrl) -> str:
    return bytes(url.toEncoded().data()).decode()


def _hand_over(path: Path) -> None:
    if not QDesktopServices.openUrl(_url(path)):
        raise SaysoError(f"This computer has no program that opens {path}.")


def _url(path: Path) -> QUrl:
    return QUrl.fromLocalFile(path)
