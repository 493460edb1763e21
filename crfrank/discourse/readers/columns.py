"""Finding the columns that a reader of tables needs."""

from crfrank.errors import InputError
from crfrank.formats.tables.sheets import Table


def find_column(table: Table, *names: str) -> int | None:
    """The position of the first of these names that the header has."""
    return next((found for name in names if (found := table.column(name)) is not None), None)


def require_column(table: Table, *names: str) -> int:
    found = find_column(table, *names)
    if found is None:
        header = ", ".join(table.header[:20])
        raise InputError(f"no column is named {names[0]!r} (the header has {header})", table.source)
    return found
