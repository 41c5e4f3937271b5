"""Sayso: a desktop assistant that changes nothing without your say-so."""
