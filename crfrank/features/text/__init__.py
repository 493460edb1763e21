"""Texts as terms and as an encoder's vectors."""
