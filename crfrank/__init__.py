"""Rank whole label sets over a taxonomy, with exact probabilities."""

import lazy_loader

# The names are those of __init__.pyi. Each is imported on first use: numba and scikit-learn take a
# second, which `--help` must not pay.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
