"""The append-only record of each conversation, and the state derived from it."""
