"""Credentials: in the system keyring, or in memory when there is none. Never on our disk."""

import re
from collections.abc import Callable
from contextlib import suppress

from sayso.errors import SaysoError

# Local servers are given words such as "lm-studio" for a key, and those may stand in any file.
_PLACEHOLDER = re.compile(r"[a-z-]{,11}")


def has_safe_keyring() -> bool:
    """Backends that rank below 1 write to a plain file, or discard what they are given."""
    import keyring

    chosen = keyring.get_keyring()
    # A chain of backends ranks high whatever it holds, and writes to its first.
    return bool(next(iter(getattr(chosen, "backends", ())), chosen).priority >= 1)


class Keys:
    """A provider's key is filed under its address, so no other address can be given it.

    The keyring may block while the user unlocks it: call these from a worker thread. Its backends
    also raise their platforms' own errors, such as for a key that is too long for Windows.
    """

    def __init__(self, service: str) -> None:
        self._service = service
        self._held: dict[str, str] = {}

    def held(self, name: str) -> str | None:
        """The key, if it is in memory already. Never blocks."""
        return self._held.get(name)

    def hold(self, name: str, key: str) -> None:
        """Use `key` until the process ends."""
        self._held[name] = key

    def get(self, name: str) -> str | None:
        if name not in self._held:
            import keyring

            with suppress(Exception):
                if key := keyring.get_password(self._service, name):
                    self.hold(name, key)
        return self.held(name)

    def store(self, name: str, key: str) -> bool:
        """False when no keyring took it: it then lasts until the process ends."""
        import keyring

        self.hold(name, key)
        with suppress(Exception):
            if has_safe_keyring():
                keyring.set_password(self._service, name, key)
                return True
        return False

    def forget(self, name: str) -> None:
        """Raises SaysoError if the keyring is locked, so call it after all else is removed."""
        import keyring
        from keyring import errors

        self._held.pop(name, None)
        try:
            keyring.delete_password(self._service, name)
        except errors.PasswordDeleteError, errors.NoKeyringError, errors.InitError:
            pass  # there is no such entry, or no keyring
        except Exception:
            raise SaysoError(
                "The keyring is locked or down, so the secret that is no longer used is still in it. "
                f"Delete {name} of {self._service} with your system's keyring app."
            ) from None

    def mask(self, text: str, hide: Callable[[str], str] = lambda key: "[key hidden]") -> str:
        """Hide every key in use, for text that a server may have echoed one into."""
        for key in list(self._held.values()):
            if len(key) >= 8 and key in text and not _PLACEHOLDER.fullmatch(key):
                text = text.replace(key, hide(key))
        return text
