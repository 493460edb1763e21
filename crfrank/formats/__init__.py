"""Instance files to and from a `Dataset`, and named corpora."""
