"""Looking after an installation: checking it, backing it up and restoring it."""
