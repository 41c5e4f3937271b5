"""The Assistants page, with the recipes."""
