"""Results go to standard output, as tables or JSON; everything else to standard error."""

import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from crfrank.experiments.tables import Style, Table, printable


@dataclass(frozen=True)
class Printing:
    """The options of a command that prints tables."""

    json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False
    tables: Annotated[Style, Option(help="How tables are written.")] = "text"

    def show(self, document: Any, tables: Iterable[Table]) -> None:
        if self.json:
            print(json.dumps(document, ensure_ascii=False))
        else:
            print_tables(tables, self.tables)


def print_tables(tables: Iterable[Table], style: Style = "text") -> None:
    print("\n\n".join(table.render(style) for table in tables))


def tell(message: str) -> None:
    """One line on standard error."""
    if sys.stderr.isatty():
        sys.stderr.write("\r\x1b[K")  # a progress bar may be on this line
    print(printable(message), file=sys.stderr)
