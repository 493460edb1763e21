"""How well a model knows a row, compared with its training rows."""
