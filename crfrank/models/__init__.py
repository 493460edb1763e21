"""The estimators, their inputs and outputs, and the model file."""
