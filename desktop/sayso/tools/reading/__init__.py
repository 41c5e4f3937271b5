"""Decoding, paging and searching text of any size in bounded memory."""
