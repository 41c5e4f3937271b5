"""Forms built from JSON Schemas, for questions and for editing a call."""
