"""Fetching pages and searching, and the HTTP requests that API tools share with them."""
