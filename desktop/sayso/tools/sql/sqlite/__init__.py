"""SQLite, through apsw. Everything here blocks."""
