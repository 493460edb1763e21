"""The layout of `--help`: examples, the few main options, and then the others by topic.

To place an option, add its panel to its type, as in `Annotated[int, Option(...), Panel.OUTPUT]`.
Without one, it goes under the `panel` of its group of options, or else among the main options.

This is plain text, because importing rich would double the time that `--help` takes.
"""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, ClassVar

from typer.core import TyperArgument, TyperCommand, TyperGroup


class Panel(Enum):
    """The headings under which options are listed, in this order."""

    MAIN = "Main options"
    OUTPUT = "Output"
    DECODING = "From probabilities to labels"
    SPLITS = "Training and test sets"
    LEARNING = "Learning"
    LABEL_SETS = "Allowable label sets"
    FEATURES = "Features"
    IDENTIFICATION = "Finding connectives"
    SENSES = "Senses"
    TEXTS = "Reading and parsing texts"
    COLUMNS = "Columns of the data"
    CELLS = "Format of the data"
    RUNNING = "Running"


class CommandHelp(TyperCommand):
    examples: ClassVar[Sequence[str]]
    panels: ClassVar[Mapping[str, Panel]]  # by the name of a parameter, in the order of the help

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        required = [p for p in self.params if p.required and not isinstance(p, TyperArgument)]
        return [
            *(str(argument.metavar) for argument in self._arguments),
            *(f"{option.opts[-1]} {option.metavar}" for option in required),
            "[OPTIONS]",
        ]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Examples" if len(self.examples) > 1 else "Example"):
            formatter.write("".join(f"  {example}\n" for example in self.examples))
        _write_section(formatter, "Arguments", [(a.metavar, a.help) for a in self._arguments])
        by_name = {parameter.name: parameter for parameter in self.params}
        for panel in Panel:
            members = (by_name[name] for name, own in self.panels.items() if own is panel)
            rows = [_row(member, ctx) for member in members if member not in self._arguments]
            _write_section(formatter, panel.value, rows)

    @property
    def _arguments(self) -> list[TyperArgument]:
        return [parameter for parameter in self.params if isinstance(parameter, TyperArgument)]


class GroupHelp(TyperGroup):
    """Lists the commands under their headings, each with the whole first line of its help."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            heading = getattr(command, "rich_help_panel", None)
            rows = sections.setdefault(heading if isinstance(heading, str) else "Commands", [])
            rows.append((name, (command.help or "").partition("\n")[0]))
        for heading, rows in sections.items():
            _write_section(formatter, heading, rows)


def _row(option: Any, ctx: Any) -> tuple[str, str]:
    """Typer's own row would add the range of every number, as in 0<=x<=4294967295."""
    names, _ = option.get_help_record(ctx)
    default = option.default
    if option.secondary_opts and default is not None:
        default = (option.opts if default else option.secondary_opts)[0]
    has_default = default is not None and default is not False
    return names, option.help + (f"  [default: {default}]" if has_default else "")


def _write_section(formatter: Any, heading: str, rows: Sequence[tuple[Any, Any]]) -> None:
    if rows:
        with formatter.section(heading):
            formatter.write_dl(rows)
