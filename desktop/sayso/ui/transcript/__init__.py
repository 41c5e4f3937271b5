"""A conversation as rows, of which only those on screen have widgets."""
