"""Frozen contextual vectors from a Hugging Face encoder."""
