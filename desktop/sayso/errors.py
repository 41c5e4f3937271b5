class SaysoError(Exception):
    """A failure whose message is written for the user: what happened, and the fix."""


class StorageError(SaysoError):
    """Sayso's own database or settings cannot be used. It ends a run, and is no call's result."""
