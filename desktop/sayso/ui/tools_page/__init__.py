"""The "Tools and rules" page."""
