"""What crfrank raises and warns when the cause lies with the user's input.

A message names an option as Python does, in backticks: `labels=`, `decimal=","`, `scale=False`.
The command line prints those as --labels, --decimal , and --no-scale.
"""

from importlib import import_module
from os import PathLike
from types import ModuleType


class InputError(ValueError):
    """A file, value or option that cannot be used. The command line prints it as one line."""

    def __init__(
        self, cause: str, file: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(cause, file, line)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        if self.file is None:
            return self.cause
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.cause}"


class Notice(UserWarning):
    """Something crfrank decided about the input that the user should know."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'{error.name} is not installed: in your crfrank checkout, run pip install ".[{extra}]"'
        ) from error
