"""Public corpora by name: what they are, where they lie, and fetching them."""
