"""One hybrid search: by keywords in any language, and by meaning once the model is there."""
