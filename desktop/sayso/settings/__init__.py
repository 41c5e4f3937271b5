"""What the user configured: the settings file, its folders and the keys."""
