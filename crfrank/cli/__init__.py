"""The command line: parses arguments, calls one library function, prints."""

from crfrank.cli.app import main

__all__ = ["main"]
