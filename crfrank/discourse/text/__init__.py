"""Documents, their syntax, and what differs by language."""
