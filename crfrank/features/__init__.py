"""From rows to a matrix: columns, texts, pairs and an encoder's vectors."""
