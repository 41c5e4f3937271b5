"""Files that ship with Sayso, reached through importlib.resources as sayso_resources."""
