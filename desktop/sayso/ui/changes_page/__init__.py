"""The "Changes" page."""
