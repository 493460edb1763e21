"""Turning functions into commands, with groups of options that are written once."""

import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, is_dataclass
from functools import wraps
from typing import Any

import typer

from crfrank.cli.help import CommandHelp, GroupHelp, Panel

Function = Callable[..., None]


@dataclass(frozen=True)
class Command:
    """A parameter whose type is a dataclass stands for a group of options, one for each field."""

    function: Function
    examples: Sequence[str]
    main: Collection[str]
    without: Collection[str]


def command(
    *examples: str, main: Collection[str] = (), without: Collection[str] = ()
) -> Callable[[Function], Command]:
    """Make a function a command, whose help opens with these examples.

    `main` moves shared options to the top of the help. `without` names the options of a group that
    this command cannot use: they are not offered, and keep their defaults.
    """
    return lambda function: Command(function, examples, main, without)


def new_app(summary: str, epilog: str | None = None) -> typer.Typer:
    return typer.Typer(
        cls=GroupHelp,
        help=summary,
        epilog=epilog,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def add_commands(app: typer.Typer, *commands: Command, heading: str | None = None) -> None:
    """Add each under its function's name, less a trailing underscore as in `list_`."""
    for each in commands:
        name = each.function.__name__.rstrip("_").replace("_", "-")
        app.command(name, cls=_help_for(each), rich_help_panel=heading)(_with_groups_spread(each))


def _offered(command: Command) -> list[tuple[inspect.Parameter, inspect.Parameter | None]]:
    """Each argument and option, with the function's parameter for its group if it has one."""
    offered: list[tuple[inspect.Parameter, inspect.Parameter | None]] = []
    for parameter in inspect.signature(command.function).parameters.values():
        if inspect.isclass(parameter.annotation) and is_dataclass(parameter.annotation):
            members = inspect.signature(parameter.annotation).parameters.values()
            offered += [(m, parameter) for m in members if m.name not in command.without]
        else:
            offered.append((parameter, None))
    return offered


def _help_for(command: Command) -> type[CommandHelp]:
    placed = {
        o.name: _panel(o, group) for o, group in _offered(command) if o.name not in command.main
    }

    class Help(CommandHelp):
        examples = command.examples
        panels = placed | dict.fromkeys(command.main, Panel.MAIN)

    return Help


def _panel(option: inspect.Parameter, group: inspect.Parameter | None) -> Panel:
    stated = (x for x in getattr(option.annotation, "__metadata__", ()) if isinstance(x, Panel))
    return next(stated, getattr(group.annotation, "panel", Panel.MAIN) if group else Panel.MAIN)


def _with_groups_spread(command: Command) -> Function:
    """The function as typer wants it, with a parameter for each option."""
    offered = _offered(command)

    @wraps(command.function)
    def spread(**values: Any) -> None:
        for group in dict.fromkeys(group for _, group in offered if group):
            members = {o.name: values.pop(o.name) for o, own in offered if own is group}
            values[group.name] = group.annotation(**members)
        command.function(**values)

    parameters = [option.replace(kind=option.KEYWORD_ONLY) for option, _ in offered]
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {option.name: option.annotation for option in parameters}
    return spread
