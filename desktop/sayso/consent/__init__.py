"""The gate that every call passes, its rules, and undo."""
