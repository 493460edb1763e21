"""Carrying connectives from one side of a parallel corpus to the other."""
