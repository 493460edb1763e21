"""ARFF's rows, dense and sparse."""

import math
import re
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

import numpy as np
from scipy import sparse

from crfrank.errors import InputError
from crfrank.formats import bulk
from crfrank.formats.arff_header import Header, read_header, split_items, unquoted
from crfrank.formats.output import (
    OutputColumn,
    entries,
    has_own_ids,
    is_reserved_name,
    label_names,
    refuse_matches,
    split_columns,
    warn_of_loss,
)
from crfrank.formats.text import Line, LineReader
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import marked_labels, narrowed
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.cells import finite_number
from crfrank.rows.tables.table import CellTable, Column
from crfrank.runtime import limits
from crfrank.runtime.strings import composed, quoted

Codes: TypeAlias = np.ndarray | sparse.csr_array

_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


def read(lines: LineReader, options: ReadOptions) -> Iterator[CellTable]:
    header = read_header(lines, options)
    rows = _ArffReader(header, lines.name)
    for block in lines.blocks():
        filled = [(number, line.strip()) for number, line in block.filled_lines()]
        if filled := [line for line in filled if not line[1].startswith("%")]:
            yield rows.table(filled)


class _ArffReader:
    """Reads a block into a matrix of codes, and that into a table.

    As in Weka, a nominal value's code is its position in the declaration, so that what a sparse row
    omits is the first value. Strings are coded likewise, in the order of their use in the block.
    """

    def __init__(self, header: Header, source: str) -> None:
        self.header, self.attributes, self.source = header, header.attributes, source
        self.roles = dict(zip((a.name for a in self.attributes), header.roles, strict=True))
        self.binary = np.array(
            [a.kind == "nominal" and a.values == ("0", "1") for a in self.attributes]
        )
        self.is_number = self.binary | [a.kind == "numeric" for a in self.attributes]
        self.inverted = np.array([attribute.true_position == 0 for attribute in self.attributes])
        self.codes: dict[int, dict[str, int]] = {
            position: {value: code for code, value in enumerate(attribute.values)}
            for position, attribute in enumerate(self.attributes)
            if attribute.kind == "nominal"
        }
        self.undeclared = [  # strings, dates and paths, which get their codes as they come
            p for p, a in enumerate(self.attributes) if a.kind not in ("numeric", "nominal")
        ]
        self.positions: dict[str, list[int]] = {}
        for position, given in enumerate(header.roles):
            self.positions.setdefault(given, []).append(position)

    def table(self, lines: list[Line]) -> CellTable:
        self.codes |= {position: {"": 0} for position in self.undeclared}
        try:
            codes = self._in_bulk([text for _, text in lines])
        except (bulk.Irregular, InputError):
            codes = self._line_by_line(lines)

        def cells(wanted: str) -> dict[str, list[Any]]:
            positions = self.positions.get(wanted, [])
            return {self.attributes[p].name: self._decoded(codes, p) for p in positions}

        numeric = self.positions.get(role.NUMERIC, [])
        values = self._numbers(codes, numeric)
        if isinstance(values, np.ndarray):
            values = np.ascontiguousarray(narrowed(values))
        else:
            values.data = narrowed(values.data)
        names = [role.feature_name(self.attributes[position].name) for position in numeric]
        wanted = role.ID, role.GROUP, role.TEXT, role.CATEGORICAL, role.LIST
        labels, unknown = self._labels(codes, cells(role.LABELS), lines)
        return CellTable(
            self.source,
            "arff",
            [number for number, _ in lines],
            {name: Column.of(own) for given in wanted for name, own in cells(given).items()},
            self.roles,
            Instances(values, names),
            omits_zeros=not isinstance(codes, np.ndarray),
            labels=labels,
            unknown=unknown,
            hierarchy=self.header.hierarchy,
            blank="unlabelled" if labels and "" in labels else None,
        )

    def _in_bulk(self, texts: list[str]) -> Codes:
        text, width = "\n".join(texts), len(self.attributes)
        if any(character in text for character in "'\"%"):
            raise bulk.Irregular
        if "{" in text:
            if not all(row[0] == "{" and row[-1] == "}" for row in texts):
                raise bulk.Irregular
            values, indexes, ends = bulk.pairs([row[1:-1] for row in texts], ",", " ")
            if indexes.max(initial=0) >= width or not self.is_number[indexes].all():
                raise bulk.Irregular
            codes = sparse.csr_array((values, indexes, ends.copy()), shape=(len(texts), width))
            binary = values[self.binary[indexes]]
            if not codes.has_canonical_format:
                raise bulk.Irregular
        else:
            types = {
                p: bulk.NUMBER if is_number else bulk.STRING
                for p, is_number in enumerate(self.is_number)
            }
            columns = bulk.columns(text, ",", width, types)
            for position in np.flatnonzero(~self.is_number).tolist():
                cells = bulk.strings(columns[position])
                columns[position] = np.array([self._code(position, cell) for cell in cells], float)
            codes = bulk.matrix(list(columns.values()), len(texts))
            binary = codes[:, self.binary]
        if not ((binary == 0) | (binary == 1) | np.isnan(binary)).all():
            raise bulk.Irregular
        return codes

    def _line_by_line(self, lines: list[Line]) -> Codes:
        values: list[float] = []
        indexes: list[int] = []
        ends = [0]
        for number, text in lines:
            try:
                row = self._sparse_row(text) if text.startswith("{") else self._dense_row(text)
            except InputError as error:
                raise InputError(error.cause, self.source, number) from error
            indexes += row
            values += row.values()
            ends.append(len(values))
        shape = (len(lines), len(self.attributes))
        arrays = np.array(values, float), np.array(indexes, np.int32), np.array(ends, np.int32)
        codes = sparse.csr_array(arrays, shape=shape).sorted_indices()
        return codes if any(text.startswith("{") for _, text in lines) else codes.toarray()

    def _dense_row(self, text: str) -> dict[int, float]:
        items = split_items(text)
        if len(items) == 1 and "\t" in text:
            items = text.split("\t")
        if len(items) != len(self.attributes):
            raise InputError(
                f"this row has {len(items)} values but there are {len(self.attributes)} attributes"
            )
        return {position: self._code(position, item) for position, item in enumerate(items)}

    def _sparse_row(self, text: str) -> dict[int, float]:
        items = split_items(text[1 : text.rfind("}")]) if "}" in text else []
        if not items or text[text.rfind("}") + 1 :].lstrip()[:1] not in ("", "%"):
            raise InputError("a sparse row ends with `}`")
        row: dict[int, float] = {}
        for item in filter(str.strip, items):
            index, value = (*item.split(None, 1), "")[:2]
            position = int(index) if index.isdecimal() and len(index) < 12 else -1
            if not 0 <= position < len(self.attributes) or position in row:
                raise InputError(
                    f"{quoted(item)} is not a new attribute index "
                    f"below {len(self.attributes)} with a value"
                )
            row[position] = self._code(position, value)
        return row

    def _code(self, position: int, item: str) -> float:
        if item.strip() == "?":
            return math.nan
        attribute, value = self.attributes[position], composed(unquoted(item))
        if attribute.kind not in ("numeric", "nominal"):
            return self.codes[position].setdefault(value, len(self.codes[position]))
        if attribute.kind == "nominal" and value in self.codes[position]:
            return self.codes[position][value]
        number = finite_number(value) if self.is_number[position] else None
        if number is not None and (attribute.kind == "numeric" or number in (0, 1)):
            return number
        expected = "a number" if attribute.kind == "numeric" else "among the declared values"
        raise InputError(f"{quoted(value)} is not {expected} (attribute {quoted(attribute.name)})")

    def _numbers(self, codes: Codes, positions: list[int]) -> Codes:
        numbers = codes[:, np.array(positions, np.intp)]
        inverted = self.inverted[positions]
        if inverted.any():
            numbers = numbers if isinstance(numbers, np.ndarray) else numbers.toarray()
            numbers[:, inverted] = 1 - numbers[:, inverted]
        if not isinstance(numbers, np.ndarray):
            numbers.eliminate_zeros()
        return numbers

    def _decoded(self, codes: Codes, position: int) -> list[str | None]:
        column = codes[:, [position]]
        numbers = (column if isinstance(column, np.ndarray) else column.toarray()).ravel().tolist()
        attribute = self.attributes[position]
        if attribute.kind == "numeric":
            return [None if n != n else repr(n).removesuffix(".0") for n in numbers]
        values = attribute.values if attribute.kind == "nominal" else list(self.codes[position])
        return [None if code != code else values[int(code)] for code in numbers]

    def _labels(
        self, codes: Codes, columns: dict[str, list[Any]], lines: list[Line]
    ) -> tuple[list[Any] | None, list[Any] | None]:
        """Each row's labels, and those that it leaves unknown. A row without a class is blank."""
        positions = self.positions.get(role.INDICATOR, [])
        if not positions and not columns:
            return None, None
        marks = sparse.csr_array(self._numbers(codes, positions))
        names, entries = [self.attributes[p].name for p in positions], marks.tocoo()
        for entry in np.flatnonzero((entries.data != 1) & ~np.isnan(entries.data))[:1].tolist():
            name, value = quoted(names[entries.col[entry]]), entries.data[entry]
            cause = f"the label {name} is {value:g}, not 0 or 1"
            raise InputError(cause, self.source, lines[entries.row[entry]][0])
        labels: list[Any] = marked_labels(marks == 1, names)
        marks.data = np.isnan(marks.data)
        marks.eliminate_zeros()
        unknown = marked_labels(marks, names)
        for position, (name, cells) in zip(
            self.positions.get(role.LABELS, []), columns.items(), strict=True
        ):
            is_path = self.attributes[position].kind == "hierarchical"
            # Several targets may have the same values, so each value takes its target's name.
            prefix = f"{name}=" if len(columns) + len(positions) > 1 else ""
            labels = [
                ""
                if tags == "" or cell is None
                else (*tags, *(cell.split("@") if is_path else [prefix + cell]))
                for tags, cell in zip(labels, cells, strict=True)
            ]
        return labels, unknown if any(unknown) else None


def write(data: Dataset, stream: IO[str]) -> None:
    """MEKA's dialect, which needs no second file. Mostly empty rows are written sparse."""
    labels, (columns, numbers) = label_names(data), split_columns(data, has_own_ids(data))
    places = {label: place for place, label in enumerate(labels)}
    if any(list(tags) != sorted(tags) for tags in set(data.labels or ())):
        warn_of_loss("ARFF", "the order of a row's labels, of which the first is the primary one")

    def declared(name: str, given: str, kind: str) -> tuple[str, str]:
        is_ambiguous = given in (role.NUMERIC, role.CATEGORICAL) and (
            name in places or is_reserved_name(name) or kind.count(",") == 1
        )
        return role.with_stated_role(name, given) if is_ambiguous else name, kind

    attributes = [(label, "{0,1}") for label in labels]
    attributes += [declared(column.name, column.role, _declared_type(column)) for column in columns]
    first = len(attributes)
    attributes += [declared(name, role.NUMERIC, "numeric") for name in numbers.names or ()]
    limits.COLUMNS.check(len(attributes), data.source)
    refuse_matches(
        "", (name for name, _ in attributes[len(labels) :] if name in places), "ARFF", "label"
    )
    stream.write(f"@relation 'instances: -C {len(labels)}'\n\n")
    stream.writelines(f"@attribute {_escaped(name)} {kind}\n" for name, kind in attributes)
    stream.write("\n@data\n")
    is_sparse = 3 * (numbers.values != 0).sum() < len(data) * numbers.shape[1]
    for row, (used, values) in enumerate(entries(numbers.values)):
        marks = sorted(places[label] for label in data.labels[row]) if data.labels else []
        cells = dict.fromkeys(marks, "1")
        cells |= {at: _escaped(c.cells[row]) for at, c in enumerate(columns, len(labels))}
        for place, value in zip(used, values, strict=True):
            cells[first + place] = "?" if value is None else str(value)
        if is_sparse:
            stream.write("{" + ",".join(f"{at} {cell}" for at, cell in cells.items()) + "}\n")
        else:
            stream.write(",".join(cells.get(at, "0") for at in range(len(attributes))) + "\n")


def _declared_type(column: OutputColumn) -> str:
    if column.role != role.CATEGORICAL:
        return "string"
    return "{" + ",".join(map(_escaped, sorted(set(column.cells) - {None}))) + "}"


def _escaped(cell: Any) -> str:
    if cell is None:
        return "?"
    text = str(cell)
    return text if re.fullmatch(r"[\w.+-]+", text) else f"'{text.translate(_ESCAPES)}'"
