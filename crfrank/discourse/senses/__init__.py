"""The relations that a connective signals: arguments, features and the sense model."""
