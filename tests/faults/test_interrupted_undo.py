"""Random kills seldom hit the narrowest gaps, so here an undo dies before each system call in turn."""

import itertools
import os

import pytest

from sayso.journal.blobs import Blobs
from sayso.journal.values import FileChange, FileMove, FileState
from sayso.tools.changes import apply_changes, reverse
from sayso.tools.changes.resumable import apply_resumably

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs modes")


class Death(BaseException):
    pass


def die_at(patch, fatal):
    """From that call on nothing reaches the disk, so nothing is cleaned up either."""
    made = itertools.count()

    def mortal(function):
        def call(*arguments, **keywords):
            if next(made) >= fatal:
                raise Death
            return function(*arguments, **keywords)

        return call

    for name in ("mkdir", "rmdir", "unlink", "replace", "chmod", "truncate"):
        patch.setattr(os, name, mortal(getattr(os, name)))


def state(folder):
    return {x: (x.stat().st_mode, x.is_file() and x.read_bytes()) for x in folder.rglob("*")}


def test_an_undo_goes_on_from_any_point(workspace, tmp_path, monkeypatch):
    blobs, folder = Blobs(tmp_path / "blobs"), FileState("folder", "", 0o750)
    one, two, three = (FileState("file", blobs.put(text), 0o640) for text in (b"1", b"2", b"3"))
    a, b, c, d, inner = (str(workspace / name) for name in ("a", "b", "c", "d", "b/inner"))
    setting_up = [FileChange(a, None, one), FileChange(b, None, folder), FileChange(inner, None, two)]
    apply_changes(setting_up, blobs)
    start = state(workspace)
    changes = [
        *(FileChange(a, one, two), FileChange(a, two, three), FileMove(a, c, three)),
        *(FileChange(inner, two, None), FileChange(b, folder, one), FileChange(c, three, folder)),
        *(FileChange(d, None, one), FileChange(d, one, two)),  # the undo copies these before its first change
    ]

    for fatal in itertools.count():
        apply_changes(changes, blobs)
        bookmark = blobs.bookmark(f"undo {fatal}")
        try:
            with monkeypatch.context() as patch:
                die_at(patch, fatal)
                apply_resumably(reverse(changes), blobs, bookmark)
            break
        except Death:
            apply_resumably(reverse(changes), blobs, bookmark)
        assert state(workspace) == start, fatal

    assert fatal > len(changes)
