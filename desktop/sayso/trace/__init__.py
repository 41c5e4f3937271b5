"""Views of a conversation's steps and calls."""
