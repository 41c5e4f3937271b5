"""Tokens, cost and time over all conversations."""
