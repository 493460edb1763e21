"""The command line: parses arguments, calls one library function, prints."""

from crfrank.cli.app import main, run_process

__all__ = ["main", "run_process"]
