"""Streaming Markdown: cut into small segments, each rendered on its own."""
