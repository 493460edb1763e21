"""A corpus study: concordances and counts."""
