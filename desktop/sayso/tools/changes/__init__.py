"""Applying and reversing changes. Everything here blocks, so callers use a thread."""

from sayso.tools.changes.sequence import apply_changes, changes_made, reverse

__all__ = ["apply_changes", "changes_made", "reverse"]
