"""Tables of cells: inferring their schema, and applying it."""
