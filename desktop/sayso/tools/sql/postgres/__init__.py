"""PostgreSQL, through psycopg. Everything here blocks."""
