"""Discourse connectives: documents, corpora, lexicons, features and the tagger."""
