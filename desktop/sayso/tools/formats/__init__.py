"""From a file of any supported format to its text. Everything here blocks, so callers use a thread."""

from sayso.tools.formats.document import Document, Part, Unreadable
from sayso.tools.formats.reader import is_supported, read_document

__all__ = ["Document", "Part", "Unreadable", "is_supported", "read_document"]
