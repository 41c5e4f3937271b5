"""Runs before PyInstaller's own hooks, which overwrite variables such as QT_PLUGIN_PATH."""

import outer_environment  # noqa: F401
