"""One reader per corpus layout, each giving `Document`s."""
