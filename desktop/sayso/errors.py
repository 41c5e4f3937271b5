import errno

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
ROOM_ADVICE = "Free some space on that disk, then try again."


class SaysoError(Exception):
    """A failure whose message is written for the user: what happened, and the fix."""


class StorageError(SaysoError):
    """Sayso's own database or settings cannot be used. It ends a run, and is no call's result."""


class DamagedDatabase(StorageError):
    """Going back to a backup is the fix."""
