"""Contextual vectors from a Hugging Face encoder, frozen or fine-tuned."""
