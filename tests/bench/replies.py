"""The window while it streams replies that are hard to lay out."""

from tests.bench import window


def measure():
    return window.hard_replies()
