"""Metrics, folds and the bias curve."""
