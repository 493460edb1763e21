"""The taxonomy, the allowable combinations, and the AND/OR forest that packs them."""
