"""What a rehearsal needs to know about git: who commits, and which of its files are mere data."""

import os
import re
import struct
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress

from sayso.tools.changes.disk import open_regular
from sayso.tools.shell.environment import home_of, programs, route, unconfined_variables

SETTINGS_FILE = "/etc/gitconfig"
_IGNORE_FILE = "/etc/gitignore"

# The rest of the user's settings can hold tokens, or name programs that are not in the sandbox.
_LENT = r"^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|excludesfile)|pull\.(rebase|ff))$"
_INSIDE = re.compile(r"(?:^|/)\.git(?:/(?:modules|worktrees)/[^/]+)?/(.+)", re.DOTALL)
_DATA = re.compile(
    r"objects/(?!info/(http-)?alternates).+|(refs|logs|reftable|rr-cache|lfs/objects)/.+|hooks/[^/]+\.sample"
    r"|index|sharedindex\.\w+|packed-refs|shallow|description|info/refs|[A-Z_]+",
    re.DOTALL,
)
_STEERING = re.compile(r"(^|/)(\.git|\.husky|\.githooks)(/|$)", re.IGNORECASE)
_SETTINGS_OF_SUBMODULE = re.compile(r"\.git/modules/.*/(config[^/]*$|hooks/(?!.*\.sample$))", re.DOTALL)


def lent_files(environment: Mapping[str, str], workspace: str, masked: Iterable[str]) -> dict[str, bytes]:
    """The user's identity and ignore list, as files for the sandbox."""
    settings = _user_settings(environment, workspace)
    usual = os.path.join(environment.get("XDG_CONFIG_HOME") or "~/.config", "git", "ignore")
    ignored = re.sub("^~(?=/)", lambda _: home_of(environment), settings.get("core.excludesfile", usual))
    found = route(ignored, workspace)
    settings |= {"core.excludesfile": _IGNORE_FILE, "gc.auto": "0", "maintenance.auto": "false"}
    index = _content(os.path.join(workspace, ".git", "index"))
    if any(os.fsencode(os.path.relpath(path, workspace)) + b"\0" in index for path in masked):
        # A mask has only the size and time of the tracked file that it stands for.
        settings["core.checkstat"] = "minimal"
    lines = []
    for key, value in settings.items():
        section, name = key.split(".")
        quoted = re.sub(r'["\\]', r"\\\g<0>", value).replace("\n", " ")
        lines.append(f'[{section}]\n{name} = "{quoted}"\n')
    return {SETTINGS_FILE: os.fsencode("".join(lines)), _IGNORE_FILE: _content(found[0]) if found else b""}


def _user_settings(environment: Mapping[str, str], workspace: str) -> dict[str, str]:
    git = next(programs("git", environment, workspace), None)
    if git is None:
        return {}
    try:
        # In the workspace, since an identity can depend on the folder. Its own settings are not read out.
        listing = subprocess.run(
            [git, "config", "--global", "--includes", "--null", "--get-regexp", _LENT],
            cwd=workspace,
            env=unconfined_variables(environment),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=5,
        ).stdout
    except subprocess.TimeoutExpired:
        return {}
    entries = (entry.partition("\n") for entry in os.fsdecode(listing).split("\0") if entry)
    return {key: value for key, _, value in entries}


def _content(path: str) -> bytes:
    with suppress(OSError), open_regular(path) as file:
        return file.read()
    return b""


def packed_references(path: str, folder: str) -> dict[str, str]:
    """Each one's commit, by the name that it would have as a file in `folder`."""
    lines = re.findall(r"(?m)^([0-9a-f]{40,64}) (refs/.+)$", os.fsdecode(_content(path)))
    return {folder + name: commit for commit, name in lines}


def name_in_repository(name: str) -> str:
    """What follows .git/ in a relative path, if anything."""
    inside = _INSIDE.search(name)
    return inside[1] if inside else ""


def is_data(name: str) -> bool:
    """Whether a file by this name is git's ordinary data, which cannot make it run anything."""
    return bool(_DATA.fullmatch(name_in_repository(name))) and not _SETTINGS_OF_SUBMODULE.search(name)


def may_steer(name: str) -> bool:
    return bool(_STEERING.search(name))


def same_but_for_times(old_index: str, new_index: str) -> bool:
    old, new = _content(old_index), _content(new_index)
    for hash_size in (20, 32):
        with suppress(ValueError, struct.error):
            return _staged(old, hash_size) == _staged(new, hash_size)
    return False


def _staged(index: bytes, hash_size: int) -> list[bytes]:
    """An index without what it caches about the files on disk. The format is in gitformat-index(5)."""
    signature, version, entries = struct.unpack_from(">4sII", index)
    if signature != b"DIRC":
        raise ValueError
    facts, position = [index[:12]], 12
    for _ in range(entries):
        (flags,) = struct.unpack_from(">H", index, position + 40 + hash_size)
        name = position + 42 + hash_size + (2 if flags & 0x4000 else 0)
        if version == 4:  # the name starts with a number, whose last byte is under 128
            while struct.unpack_from("B", index, name)[0] & 0x80:
                name += 1
            name += 1
        end = index.index(b"\0", name)
        facts.append(index[position + 24 : position + 28] + index[position + 40 : end])
        position = end + 1 if version == 4 else position + (end - position + 8) // 8 * 8
    while position < len(index) - hash_size:
        extension, size = struct.unpack_from(">4sI", index, position)
        if extension not in (b"TREE", b"UNTR", b"FSMN", b"EOIE", b"IEOT"):
            facts.append(index[position : position + 8 + size])
        position += 8 + size
    if position != len(index) - hash_size:
        raise ValueError
    return facts
