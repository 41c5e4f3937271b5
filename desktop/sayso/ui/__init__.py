"""The window. Only this package imports Qt."""

import builtins

import PySide6.QtCore  # noqa: F401

# PySide inspects every module that is imported after it, for a `__feature__` switch that Sayso does
# not use. That slows each import, and breaks pydantic's lazy ones.
builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
