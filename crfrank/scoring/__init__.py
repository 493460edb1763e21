"""Metrics, folds, the bias curve, the bootstrap and calibration."""
