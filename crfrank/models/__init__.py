"""The estimators, decoding, tuning and the model file."""
