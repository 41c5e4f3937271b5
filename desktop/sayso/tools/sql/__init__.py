"""SQLite and PostgreSQL: queries that cannot write, and writes that are previewed."""
