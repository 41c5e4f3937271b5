"""Garbage collection at times and on the thread of our choosing."""

import gc
import sys

from PySide6.QtCore import QObject, QTimer

_YOUNG_OBJECTS = 2_000
_ROUNDS = 10  # collections of one generation for each of the next
_A_LIBRARY = 10  # modules


class Collector(QObject):
    """Python collects on whichever thread happens to allocate, and a Qt object freed there can crash.

    It also walks all that a library has just imported, which stalls the window for up to 200 ms.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        self._modules = 0
        timer = QTimer(self, interval=250)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        young, middle, old = gc.get_count()
        imported, self._modules = len(sys.modules) - self._modules, len(sys.modules)
        if imported >= _A_LIBRARY:
            gc.freeze()  # modules are never garbage
        elif young > _YOUNG_OBJECTS:
            gc.collect(0 if middle < _ROUNDS else 1 if old < _ROUNDS else 2)
