"""Objectives, matrix products and optimisers."""
