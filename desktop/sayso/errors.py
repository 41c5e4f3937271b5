class SaysoError(Exception):
    """A failure whose message is written for the user: what happened, and the fix."""
