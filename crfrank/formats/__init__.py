"""Instance files to and from a `Dataset`. Each format's module has `read` and `write`."""
