"""The trace beside a conversation, and what can be done from it."""
