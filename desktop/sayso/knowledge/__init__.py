"""What the model can look up: one hybrid search, and skills."""
