"""The commands and their options, as the command line itself defines them."""

from types import NoneType
from typing import get_args, get_type_hints

import typer

from crfrank.cli.app import app


def _commands(group, *path):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, *path, name)
        else:
            yield " ".join([*path, name]), command


COMMANDS = dict(_commands(typer.main.get_command(app)))


def options_of(name):
    """A command's options, by their first long flag."""
    options = (p for p in COMMANDS[name].params if p.param_type_name == "option")
    return {next(flag for flag in p.opts if flag.startswith("--")): p for p in options}


def values_of(name, option):
    """The types that an option's annotation names, or for a `Literal` its choices."""

    def leaves(annotation):
        parts = get_args(annotation)
        return [leaf for part in parts for leaf in leaves(part)] if parts else [annotation]

    annotation = get_type_hints(COMMANDS[name].callback)[option.name]
    return [leaf for leaf in leaves(annotation) if leaf is not NoneType]
