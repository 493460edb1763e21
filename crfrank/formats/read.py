"""Reading instance files, whole or in batches."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crfrank.corpora import locate as corpora
from crfrank.errors import InputError
from crfrank.formats import jsonl, published
from crfrank.formats import roles as role
from crfrank.formats.hierarchy import Hierarchy, read_hierarchy
from crfrank.formats.labels import label_sets, separator_in_use, usual_spellings
from crfrank.formats.new_data import Trained, training_record, usable_batches, with_absent_columns
from crfrank.formats.options import TABLES, TYPED_BY_HAND, WITH_COLUMNS, ReadOptions
from crfrank.formats.parts import Part, join
from crfrank.formats.recognise import format_by_content, format_by_name, format_module
from crfrank.formats.tables.long_form import with_joined_rows
from crfrank.formats.text import LineReader, source_name
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import named_columns
from crfrank.rows.reading import ReadingRecord
from crfrank.runtime.files import PathName
from crfrank.runtime.memory import collector_paused
from crfrank.runtime.progress import track
from crfrank.runtime.strings import composed


def read_dataset(source: PathName, *, like: Trained | None = None, **options: Any) -> Dataset:
    """Read a file, standard input (`-`) or a named corpus such as `enron:train`.

    With `like`, a fitted model or a training set, the file is read as the training file was, and
    needs no labels. The other keywords are named like the command's flags, and `ReadOptions`
    explains them: `format`, `labels`, `text`, `id`, `group`, `ignore`, `numeric`, `categorical`,
    `tag_separator`, `path_separator`, `decimal`, `keep_case`, `taxonomy` and `encoding`.
    """
    reader = _SourceReader(source, ReadOptions(**options), like)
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
        part = replace(part, labels=None)  # a blank here means not labelled yet
    if reader.format == "jsonl":
        jsonl.warn_of_quoted_numbers(part.instances.names or (), reader.name)
    if part.labels is None and not reader.options.labels_optional:
        raise InputError("no row has a label: say where the labels are with `labels=`", reader.name)
    (dataset,) = usable_batches(like, [reader.dataset(part, 0)])
    return with_joined_rows(dataset) if reader.format in (*TABLES, "jsonl") else dataset


def read_batches(
    source: PathName, *, like: Trained | None = None, **options: Any
) -> Iterator[Dataset]:
    """The rows of `read_dataset`, a few megabytes at a time. Each batch names its own columns.

    Labels are optional: a batch has them only if all its rows do.
    """
    reader = _SourceReader(source, replace(ReadOptions(**options), labels_optional=True), like)
    return usable_batches(like, reader.batches())


def input_files(source: PathName, options: ReadOptions) -> list[PathName]:
    """The files that reading a source may open."""
    files = corpora.instance_files(source)
    folders = {Path(file).parent for file in files if file != "-"}
    patterns = "*.xml", *published.SIDE_FILES
    beside = [file for folder in folders for name in patterns for file in folder.glob(name)]
    lists = [name for name in options.labels if name.lower().endswith(".xml")]
    files = ["/dev/stdin" if file == "-" else file for file in files]
    return [*files, *beside, *lists, *filter(None, [options.taxonomy])]


class _SourceReader:
    """Reads the files of one source into parts, and makes datasets of those."""

    def __init__(self, source: PathName, options: ReadOptions, like: Trained | None) -> None:
        options = options if like is None else options.like(training_record(like))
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

    def batches(self) -> Iterator[Dataset]:
        done = 0
        for part in self.parts():
            if part.labels is not None and None in part.labels:
                part = replace(part, labels=None)
            yield self.dataset(part, done)
            done += len(part.instances)

    def dataset(self, part: Part, rows_before: int) -> Dataset:
        options, rows = self.options, range(rows_before + 1, rows_before + 1 + len(part.instances))
        hierarchy = self.hierarchy or part.hierarchy
        typed = self.format in TYPED_BY_HAND
        tags: Any = part.labels or ()
        if self.hierarchy and (wanted := separator_in_use(tags, options)):
            hierarchy = self.hierarchy.written_with(wanted)
        labels, separator = label_sets(tags, options, hierarchy, typed=typed, source=self.name)
        instances, categories = self._with_merged_categories(self._without_ignored(part), part)
        groups = None
        if part.groups and any(part.groups):
            groups = [group or f"row {row}" for row, group in zip(rows, part.groups, strict=True)]
            if self.format == "crfsuite" and len(set(groups)) == 1:
                groups = None  # no blank lines, so no sequences
        reading = ReadingRecord(
            self.format,
            dict(part.roles),
            sorted(set().union(*set(labels))),
            categories,
            options.keep_case,
            options.tag_separator,
            options.path_separator,
        )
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
        options = self.options
        self.format = options.format or format_by_name(file) or ""
        if self.format == "xlsx":
            return format_module("xlsx").read_workbook(file, options)
        lines = LineReader(file, options.encoding)
        reader = published.reader_for(lines) if self.format in ("", *TABLES) else None
        if not self.format:
            head = [text for _, text in lines.peek(200)]
            self.format = "tsv" if reader else format_by_content(head, options)
        return (reader or format_module(self.format)).read(lines, options)

    def _without_ignored(self, part: Part) -> Instances:
        """In formats without columns, `ignore` names features."""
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

    def _with_merged_categories(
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


def _with_garbage_collector_paused(parts: Iterator[Part]) -> Iterator[Part]:
    """Parsing makes many objects but no cycles, and the collector would triple JSON's time."""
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
