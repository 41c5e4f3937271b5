"""The user's files and query results, indexed for search."""

from sayso.knowledge.documents.documents import Documents

__all__ = ["Documents"]
