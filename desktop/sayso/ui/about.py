"""The About box."""

from PySide6.QtCore import Qt, qVersion
from PySide6.QtWidgets import QMessageBox, QWidget

from sayso.ui.theme import icon


def show_about(window: QWidget) -> None:
    from importlib.metadata import version

    about = QMessageBox(window)
    about.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    about.setWindowTitle("About Sayso")
    about.setIconPixmap(icon("sayso").pixmap(48))
    about.setText(
        f"Sayso {version('sayso')}\n\nSee what an action will do, decide, and take it back.\n\n"
        f"MIT licence. It uses Qt {qVersion()}, under the LGPL."
    )
    about.open()
