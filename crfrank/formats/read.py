"""Reading instance files, whole or in batches."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crfrank.corpora import locate as corpora
from crfrank.errors import InputError
from crfrank.formats import jsonl
from crfrank.formats import roles as role
from crfrank.formats.absent import with_absent_columns
from crfrank.formats.hierarchy import Hierarchy, read_hierarchy
from crfrank.formats.labels import label_sets, separator_in_use, usual_spellings
from crfrank.formats.long_form import with_joined_rows
from crfrank.formats.options import TABLES, TYPED_BY_HAND, WITH_COLUMNS, ReadOptions
from crfrank.formats.parts import Part, join
from crfrank.formats.recognise import format_by_content, format_by_name
from crfrank.formats.tables.sheets import delimited_table, workbook_table
from crfrank.formats.text import Lines, composed, source_name
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import named_columns
from crfrank.runtime.files import PathName
from crfrank.runtime.memory import collector_paused
from crfrank.runtime.progress import track

__all__ = ["ReadOptions", "read_batches", "read_dataset"]


def read_dataset(source: PathName, options: ReadOptions | None = None) -> Dataset:
    """Read a file, standard input (`-`) or a named corpus such as `enron:train`."""
    reader = _Reader(source, options or ReadOptions())
    part = join(track(reader.parts(), "reading"))
    if part.labels is not None and None in part.labels:
        if any(labels is not None for labels in part.labels):
            cause = "this row does not say what its labels are, though others do: [] says none"
            raise InputError(cause, reader.name, part.unlabelled_line)
        part = replace(part, labels=None)
    is_blank = not any(any(tags or ()) for tags in part.labels or ())
    if is_blank and (
        reader.format in ("fasttext", "svmlight", *TABLES) or "" in (part.labels or ())
    ):
        part = replace(part, labels=None)  # here a row that is not labelled yet looks like that
    if reader.format == "jsonl":
        jsonl.mention_quoted_numbers(part.instances.names or (), reader.name)
    if part.labels is None and not reader.options.labels_optional:
        raise InputError("no row has a label: say where the labels are with --labels", reader.name)
    dataset = reader.finished(part, 0)
    return with_joined_rows(dataset) if reader.format in (*TABLES, "jsonl") else dataset


def read_batches(source: PathName, options: ReadOptions | None = None) -> Iterator[Dataset]:
    """The same rows, a few megabytes at a time. Each batch names its own columns.

    Labels are optional: a batch has them only if all its rows do.
    """
    reader, done = _Reader(source, replace(options or ReadOptions(), labels_optional=True)), 0
    for part in reader.parts():
        if part.labels is not None and None in part.labels:
            part = replace(part, labels=None)
        yield reader.finished(part, done)
        done += len(part.instances)


def input_files(source: PathName, options: ReadOptions) -> list[PathName]:
    """The files that reading a source may open."""
    files = corpora.instance_files(source)
    folders = {Path(file).parent for file in files if file != "-"}
    beside = [file for folder in folders for file in (*folder.glob("*.xml"), folder / "labels.txt")]
    lists = [name for name in options.labels if name.lower().endswith(".xml")]
    files = ["/dev/stdin" if file == "-" else file for file in files]
    return [*files, *beside, *lists, *filter(None, [options.taxonomy])]


class _Reader:
    def __init__(self, source: PathName, options: ReadOptions) -> None:
        self.name, self.options, self.format = source_name(source), options, ""
        self.files = corpora.instance_files(source)
        self.hierarchy: Hierarchy | None = None
        if options.taxonomy:
            self.hierarchy = read_hierarchy(
                options.taxonomy, options.path_separator, options.encoding
            )

    def parts(self) -> Iterator[Part]:
        empty = True
        for file in self.files:
            for part in _with_garbage_collector_paused(self._parts_of(file)):
                if len(part.instances):
                    empty = False
                    if self.format in WITH_COLUMNS:
                        part = with_absent_columns(part, self.options, self.name)
                    yield replace(part, instances=_composed(part.instances))
        if empty:
            raise InputError("there are no instances in this file", self.name)

    def finished(self, part: Part, rows_before: int) -> Dataset:
        options, rows = self.options, range(rows_before + 1, rows_before + 1 + len(part.instances))
        hierarchy = self.hierarchy or part.hierarchy
        typed = self.format in TYPED_BY_HAND
        tags: Any = part.labels or ()
        if self.hierarchy and (wanted := separator_in_use(tags, options)):
            hierarchy = self.hierarchy.written_with(wanted)
        labels, separator = label_sets(tags, options, hierarchy, typed=typed, source=self.name)
        instances, categories = self._with_usual_categories(self._without_ignored(part), part)
        groups = None
        if part.groups and any(part.groups):
            groups = [group or f"row {row}" for row, group in zip(rows, part.groups, strict=True)]
            if self.format == "crfsuite" and len(set(groups)) == 1:
                groups = None  # no blank lines, so no sequences
        reading = {
            "format": self.format,
            "roles": dict(part.roles),
            "labels": sorted(set().union(*set(labels))),
            "categories": categories,
            "keep_case": options.keep_case,
            "tag_separator": options.tag_separator,
            "path_separator": options.path_separator,
        }
        return Dataset(
            self.name,
            instances,
            _ids(part.ids, rows),
            None if part.labels is None else labels,
            groups,
            separator,
            hierarchy.paths if hierarchy and separator else (),
            reading,
        )

    def _parts_of(self, file: PathName) -> Iterator[Part]:
        # Readers are imported late: most load Arrow, which JSON Lines need not wait for.
        options = self.options
        self.format = options.format or format_by_name(file) or ""
        if self.format == "xlsx":
            from crfrank.formats.tables import table

            return table.read(workbook_table(file, table.expected_names(options)), options)
        lines = Lines(file, options.encoding)
        head = [text for _, text in lines.peek(200)]
        if self.format in ("", "tsv"):
            from crfrank.formats import published

            if names := published.goemotions_names(file, head):
                self.format = "tsv"
                return published.read_goemotions(lines, names, options)
        self.format = self.format or format_by_content(head, options)
        if self.format == "jsonl":
            return jsonl.read(lines, options)
        return _read_with_arrow(self.format, lines, file, options)

    def _without_ignored(self, part: Part) -> Instances:
        """In formats without columns, `--ignore` names features."""
        names = list(part.instances.names or ())
        if not self.options.ignore or self.format in WITH_COLUMNS:
            return part.instances
        ignored = set()
        for pattern in self.options.ignore:
            found = role.matching(pattern, names) + role.matching(f"{pattern}[=:]*", names)
            if not (
                found or role.matching(pattern, list(part.roles)) or self.options.training.format
            ):
                raise role.no_such_column(pattern, [*part.roles, *names], self.name)
            ignored.update(found)
        return part.instances.with_columns([c for c in range(len(names)) if c not in ignored])

    def _with_usual_categories(
        self, instances: Instances, part: Part
    ) -> tuple[Instances, list[str]]:
        """`colour=Red` and `colour=red` as one feature, and the names of all such features."""
        prefixes = tuple(
            f"{role.feature_name(n)}=" for n, r in part.roles.items() if r == role.CATEGORICAL
        )
        if not prefixes or self.format not in TABLES or self.options.keep_case:
            return instances, []
        names = list(instances.names or ())
        counts = np.bincount(instances.values.indices, minlength=len(names)).tolist()  # type: ignore[union-attr]
        uses = Counter({n: c for n, c in zip(names, counts, strict=True) if n.startswith(prefixes)})
        spelling = usual_spellings(uses, self.options.training.categories, self.name)
        merged = named_columns(instances.values, [spelling.get(name, name) for name in names])
        return replace(merged, texts=instances.texts), sorted(set(spelling.values()))


def _read_with_arrow(
    format: str, lines: Lines, file: PathName, options: ReadOptions
) -> Iterator[Part]:
    from crfrank.formats import arff, line_formats, published
    from crfrank.formats.tables import table

    match format:
        case "arff":
            return arff.read(lines, file, options)
        case "svmlight":
            return line_formats.read_svmlight(lines)
        case "fasttext":
            return line_formats.read_fasttext(lines)
        case "crfsuite":
            return line_formats.read_crfsuite(lines, options)
    sheet = delimited_table(lines, table.expected_names(options))
    return table.read(sheet, published.with_discogem_columns(sheet, options))


def _with_garbage_collector_paused(parts: Iterator[Part]) -> Iterator[Part]:
    """Parsing makes many objects and no cycles: looking for some would triple JSON's time."""
    while True:
        with collector_paused():
            part = next(parts, None)
        if part is None:
            return
        yield part


def _composed(instances: Instances) -> Instances:
    """One column for each name, however its accents are encoded."""
    named = named_columns(instances.values, list(map(composed, instances.names or ())))
    return replace(named, texts=instances.texts and list(map(composed, instances.texts)))


def _ids(given: Sequence[Any] | None, rows: range) -> Sequence[str | int]:
    if given is None:
        return rows
    if None not in given and "" not in given:
        return given
    return [row if cell in (None, "") else cell for row, cell in zip(rows, given, strict=True)]
