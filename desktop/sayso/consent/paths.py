"""What kind of place a path is, and whether a rule's glob covers it."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path, PurePath

_SECRET_NAMES = """
    .env .env.* *.env .envrc .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd
    .git-credentials .vault-token *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.gpg
    *.tfstate *.tfstate.backup *.tfvars id_rsa* id_dsa* id_ecdsa* id_ed25519* kubeconfig
    credentials credentials.json credentials.toml credentials.y*ml client_secret*.json
    service?account*.json secrets.json secrets.toml secrets.y*ml secrets.ini secrets.txt .secrets
"""
_HARMLESS_NAMES = "*.pub *.example *.sample *.template *.dist cacert.pem"
_SECRET_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".secrets"})
_STEERING_PARTS = frozenset({".git", "agents.md", "skill.md", ".agents", ".claude"})
_WILDCARD = re.compile(r"[*?\[]")


def _any_of(globs: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs.split())))


_is_secret_name = _any_of(_SECRET_NAMES).match
_is_harmless_name = _any_of(_HARMLESS_NAMES).match


def folded(text: str) -> str:
    """Neither case nor the way an accent is encoded protects a file: macOS ignores both."""
    return unicodedata.normalize("NFC", text.casefold())


def _folded_parts(path: str) -> list[str]:
    return folded(path).split(os.sep)


def looks_secret(path: str) -> bool:
    parts = _folded_parts(path)
    if not _SECRET_FOLDERS.isdisjoint(parts):
        return True
    return bool(_is_secret_name(parts[-1])) and not _is_harmless_name(parts[-1])


def steers_programs(path: str) -> bool:
    """Git's own files, AGENTS.md and skills: changing one changes what runs later."""
    return not _STEERING_PARTS.isdisjoint(_folded_parts(path))


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


class Glob:
    """`*` stays within one name and `**` spans folders. A relative glob starts at the workspace."""

    def __init__(self, pattern: str, workspace: Path | None) -> None:
        parts = PurePath(os.path.expanduser(pattern)).parts
        fixed = next((i for i, part in enumerate(parts) if _WILDCARD.search(part)), len(parts))
        self._start = Path(os.path.normpath(Path(workspace or "", *parts[:fixed])))
        self._wild = parts[fixed:]
        self._bare_name = folded(parts[0]) if len(parts) == 1 and not os.path.isabs(parts[0]) else None

    @property
    def is_literal(self) -> bool:
        return not self._wild

    def grants(self, path: str) -> bool:
        """Narrowly, for an allow rule. Links in the glob are not followed: a workspace can plant them."""
        return self._start.is_absolute() and _matches(path, str(self._start), self._wild, fnmatch.fnmatchcase)

    def guards(self, path: str) -> bool:
        """Widely, for ask and deny: in any case, with all that is below, and a bare name at any depth."""
        if self._bare_name and any(_fits_widely(x, self._bare_name) for x in _folded_parts(path)):
            return True
        wild = [*map(folded, self._wild), "**"]
        return any(_matches(folded(path), start, wild, _fits_widely) for start in self._folded_starts)

    @cached_property
    def _folded_starts(self) -> set[str]:
        if not self._start.is_absolute():
            return set()
        return {folded(str(self._start)), folded(os.path.realpath(self._start))}


def _fits_widely(name: str, pattern: str) -> bool:
    """Brackets may be meant as they stand, as in "Taxes [2026]"."""
    return fnmatch.fnmatchcase(name, pattern) or fnmatch.fnmatchcase(name, pattern.replace("[", "[[]"))


def _matches(path: str, start: str, wild: Sequence[str], fits: Callable[[str, str], bool]) -> bool:
    if not is_within(path, start):
        return False
    names = [name for name in path[len(start) :].split(os.sep) if name]
    reached = {0}  # how many names the parts so far can have used up
    for part in wild:
        if part == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(names) and fits(names[i], part)}
    return len(names) in reached
