"""A rehearsal's effects in words: for the card, and for the model."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from sayso.journal.values import FileState
from sayso.text import count, size_text, visible_line
from sayso.tools.changes.disk import open_regular
from sayso.tools.changes.names import from_stored, spelled
from sayso.tools.changes.states import is_stamp
from sayso.tools.files.diff import DIFF_LIMIT, unified_diff
from sayso.tools.files.planning import UNDO_LIMIT
from sayso.tools.reading.decoding import NotText, plain_chunks
from sayso.tools.shell import git
from sayso.tools.shell.effects import Effect, Layer

_LARGEST_DIFFED = 5_000_000
_MOST_DIFFED = 500
_MOST_LISTED = 2_000
_MOST_REFERENCES = 20


def is_git_data(effect: Effect) -> bool:
    if effect.kinds == {"folder"}:
        return bool(git.name_in_repository(effect.name))
    return effect.kinds == {"file"} and git.is_data(effect.name)


def some_of(names: list[str], most: int = 3) -> str:
    listed = ", ".join(visible_line(spelled(name)) for name in names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


class Report:
    def __init__(self, effects: list[Effect], layer: Layer, masked: frozenset[str]) -> None:
        self._layer = layer
        self._masked = masked
        self._all = effects
        self._git_data = [effect for effect in effects if is_git_data(effect)]
        self.ordinary = [effect for effect in effects if not is_git_data(effect)]
        self._steering = [x for x in self.ordinary if git.may_steer(x.name) and x.kinds != {"folder"}]
        # A folder that comes or goes with its content is told by that content.
        parents = {os.path.dirname(effect.name) for effect in effects}
        self._told = [
            x
            for x in self.ordinary
            if x.name not in parents or x.kinds != {"folder"} or (x.before and x.after)
        ]

    def extent(self) -> str:
        """Such as "2 files and git's data"."""
        folders = sum(effect.kinds == {"folder"} for effect in self._told)
        files = len(self._told) - folders
        parts = [count(number, noun) for number, noun in ((files, "file"), (folders, "folder")) if number]
        *others, last = parts + ["git's data"] * bool(self._git_data)
        return f"{', '.join(others)} and {last}" if others else last

    def for_model(self) -> str:
        names: dict[str, list[str]] = {}
        for effect in self._told:
            names.setdefault(_verb(effect), []).append(effect.name or ".")
        parts = [f"{verb} {some_of(listed, 10)}" for verb, listed in names.items()]
        return "; ".join(parts + ["updated git's data"] * bool(self._git_data))

    def why_not_undoable(self) -> str:
        if any(effect.before and is_stamp(effect.before) for effect in self._all):
            return f"This cannot be undone: copies are kept only up to {size_text(UNDO_LIMIT)}."
        if os.geteuid() and (locked := [x.name for x in self._all if _is_locked(x.after)]):
            return f"This cannot be undone, since it takes away your right to read {some_of(locked)}."
        return ""

    def warnings(self) -> Iterator[str]:
        if self._steering:
            names = some_of([effect.name for effect in self._steering])
            yield f"It changes git's hooks or config, which can make git run programs later: {names}."
        if unseen := [x.name for x in self._all if self._layer.old_path(x.name) in self._masked]:
            yield f"It deletes secret or guarded files, which it could not read: {some_of(unseen)}."
        if reason := self.why_not_undoable():
            yield reason

    def diff(self) -> tuple[str, bool]:
        """The text, and whether it is complete. What is riskiest comes first, so that bulk cannot bury it."""
        steering = {effect.name for effect in self._steering}
        effects = sorted(self._told, key=lambda x: (x.name not in steering, _verb(x), x.name.count("/")))
        sections: list[str] = []
        room, complete = DIFF_LIMIT, len(effects) <= _MOST_LISTED
        for effect in effects[:_MOST_LISTED]:
            if room > 0 and len(sections) < _MOST_DIFFED:
                section, whole = self._section(effect)
            else:
                section, whole = f"\\ {_label(effect)}: {_verb(effect)}\n", effect.after is None
            sections.append(section)
            room -= len(section)
            complete &= whole
        if rest := Counter(map(_verb, effects[_MOST_LISTED:])):
            sections.append(f"\\ And more: {_tally(rest)}\n")
        return "".join([*sections, *self._git_summary()]), complete

    def _section(self, effect: Effect) -> tuple[str, bool]:
        label, before, after = _label(effect), effect.before, effect.after
        old_path, new_path = self._layer.old_path(effect.name), self._layer.new_path(effect.name)
        if old_path in self._masked:
            return f"\\ {label}: deleted; its content is not shown\n", True
        if before and after and (before.kind, before.content) == (after.kind, after.content):
            return f"\\ {label}: mode {before.mode:o} → {after.mode:o}\n", True
        old, new = _text(before, old_path), _text(after, new_path)
        states = [_described(state, path) for state, path in ((before, old_path), (after, new_path)) if state]
        note = f"\\ {label}: {_verb(effect)}, {' → '.join(states)}\n"
        if not (old or new) or (after and after.kind == "file" and new is None):
            return note, not after or after.kind != "file" or os.path.getsize(new_path) <= _LARGEST_DIFFED
        if old == new:
            return f"{note}\\ Only its line ends or encoding differ\n", True
        diff = unified_diff(label, old, new)
        usual_mode = not after or (after.mode == before.mode if before else not after.mode & 0o7111)
        plain = effect.kinds == {"file"} and usual_mode and (old is not None or before is None)
        return diff.text + ("" if plain else note), not diff.warnings

    def _git_summary(self) -> Iterator[str]:
        files = [effect for effect in self._git_data if effect.kinds == {"file"}]
        if self._git_data:
            yield f"\\ Git's own data: {_tally(Counter(map(_verb, files))) or 'folders only'}\n"
        moves = list(self._moved_references({effect.name: effect for effect in files}))
        for name, was, becomes in moves[:_MOST_REFERENCES]:
            yield f"\\ {visible_line(spelled(name))}: {was} → {becomes}\n"
        if rest := moves[_MOST_REFERENCES:]:
            yield f"\\ And {count(len(rest), 'more reference')}\n"

    def _moved_references(self, changed: dict[str, Effect]) -> Iterator[tuple[str, str, str]]:
        """A reference is a file, or else a line of packed-refs."""
        old_path, new_path = self._layer.old_path, self._layer.new_path
        inside = {name: git.name_in_repository(name) for name in changed}
        loose = {name for name in changed if inside[name].startswith(("refs/", "HEAD"))}
        for folder in sorted({name.removesuffix(inside[name]) for name in changed}):
            pack = f"{folder}packed-refs"
            old = git.packed_references(old_path(pack), folder)
            new = git.packed_references(new_path(pack), folder) if pack in changed else old
            for name in sorted({*old, *new, *(x for x in loose if x == folder + inside[x])}):
                was, becomes = old.get(name), new.get(name)
                if name in loose:
                    was = _text(changed[name].before, old_path(name)) or was
                    becomes = _text(changed[name].after, new_path(name)) or becomes
                elif was == becomes or os.path.lexists(old_path(name)):
                    continue
                if _reference(was) != _reference(becomes):
                    yield name, _reference(was), _reference(becomes)


def _is_locked(state: FileState | None) -> bool:
    needed = {"file": 0o400, "folder": 0o500, "link": 0}[state.kind] if state else 0
    return state is not None and state.mode & needed != needed


def _label(effect: Effect) -> str:
    return visible_line(spelled(effect.name or "."))


def _verb(effect: Effect) -> str:
    return "created" if effect.before is None else "deleted" if effect.after is None else "changed"


def _tally(verbs: Counter[str]) -> str:
    return ", ".join(f"{count(number, 'file')} {verb}" for verb, number in verbs.items())


def _reference(text: str | None) -> str:
    line = visible_line((text or "none").strip()[:200])
    return line.removeprefix("ref: ") if line.startswith("ref: ") else line[:10]


def _described(state: FileState, path: str) -> str:
    if state.kind == "link":
        return f"a link to {visible_line(spelled(from_stored(state.content)))}"
    if state.kind == "folder":
        return "a folder"
    return f"a file of {size_text(os.lstat(path).st_size)} with mode {state.mode:o}"


def _text(state: FileState | None, path: str) -> str | None:
    if state and state.kind == "file" and os.lstat(path).st_size <= _LARGEST_DIFFED:
        with suppress(NotText), open_regular(path) as file:
            return "".join(plain_chunks(file))
    return None
