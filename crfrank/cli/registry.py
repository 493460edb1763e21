"""Turning functions into commands, with groups of options that are written once."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any

import typer


def new_app(summary: str) -> typer.Typer:
    # Plain help, because importing rich would double the time of `--help`.
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def add_commands(app: typer.Typer, *functions: Callable[..., None]) -> None:
    """Add each function under its own name, less a trailing underscore as in `list_`.

    A parameter whose type is a dataclass stands for one option per field of that class, and
    receives them as an instance of it.
    """
    for function in functions:
        app.command(function.__name__.rstrip("_").replace("_", "-"))(_with_groups_spread(function))


def _with_groups_spread(function: Callable[..., None]) -> Callable[..., None]:
    declared = inspect.signature(function).parameters
    groups = {
        name: inspect.signature(parameter.annotation).parameters
        for name, parameter in declared.items()
        if inspect.isclass(parameter.annotation) and is_dataclass(parameter.annotation)
    }
    spread = [
        member.replace(kind=member.KEYWORD_ONLY)
        for name, parameter in declared.items()
        for member in (groups[name].values() if name in groups else [parameter])
    ]

    @wraps(function)
    def command(**values: Any) -> None:
        gathered = {
            name: declared[name].annotation(**{member: values.pop(member) for member in members})
            for name, members in groups.items()
        }
        function(**values, **gathered)

    command.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    command.__annotations__ = {member.name: member.annotation for member in spread}
    return command
