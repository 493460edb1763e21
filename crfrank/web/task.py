"""What is annotated: how a row is shown, which labels it can have, and what a model sees of it."""

import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from crfrank.discourse.corpus.readers.mentions import NotLocated
from crfrank.discourse.corpus.readers.options import NO_PARSER, CorpusOptions
from crfrank.discourse.corpus.readers.spreadsheet import context_text, locate_connective
from crfrank.discourse.lexicon import Lexicon, usual_lexicon
from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.lexicon.taxonomies import PDTB2_IN_PDTB3, TAXONOMIES, nodes
from crfrank.discourse.senses.model import default_ranker
from crfrank.discourse.text.document import Document, Span, Tokens, fold
from crfrank.discourse.text.languages import language_data, language_of_words
from crfrank.discourse.text.parsing import Parser
from crfrank.discourse.text.tokenising import first_words, tokenise
from crfrank.errors import InputError, Notice
from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.items import Items, read_items
from crfrank.formats.tables.concordance import (
    ConcordanceColumns,
    ConcordanceRow,
    one_line,
    read_verdict,
)
from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances
from crfrank.rows.stacking import stack_rows
from crfrank.rows.tables import roles as role
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import folded
from crfrank.web.features import connective_instances

TAGGER = "tagger"  # as the source of a hint
_MOST_DETAILS = 12
_NO_TAXONOMY = "none"

Read = TypeVar("Read")


class Passage(NamedTuple):
    pieces: list[str]  # every second one is marked
    title: str = ""
    is_context: bool = False


class AnnotationTask:
    """Labelling the rows of any table of texts."""

    no_label = "No label"
    rows_at_once = 1_000_000  # the most rows whose features are computed in one round of training

    def __init__(self, items: Items) -> None:
        self.items, self.labels, self.declared = items, items.labels, items.declared
        self.descriptions = items.descriptions
        self.texts = items.columns[str(items.text_column)]
        self.row_of_id = {name: row for row, name in enumerate(items.ids)}

    @cached_property
    def label_names(self) -> set[str]:
        """Those that the input uses."""
        return set().union(*filter(None, self.labels))

    def checksum(self, row: int) -> str:
        return checksum(self.texts[row])

    def repeats(self, row: int) -> list[int]:
        """The other rows whose labels training needs to be this one's."""
        return []

    def passages(self, row: int) -> list[Passage]:
        names = self.items.columns_of(role.TEXT)
        return [Passage([cell], name * (len(names) > 1)) for name, cell in self._cells(row, names)]

    def facts(self, row: int) -> list[str]:
        names = self.items.columns_of(role.GROUP, role.CATEGORICAL, role.LIST, role.NUMERIC)
        own = f"{role.feature_name(self.items.id_column or 'row')} {self.items.ids[row]}"
        return [own, *map(": ".join, self._cells(row, names[:_MOST_DETAILS]))]

    def _cells(self, row: int, names: Sequence[str]) -> list[tuple[str, str]]:
        """Those that are not blank, each with its header less any stated role."""
        cells = ((name, self.items.columns[name][row]) for name in names)
        return [(role.feature_name(name), cell) for name, cell in cells if cell]

    def labels_in(self, cell: str) -> LabelSet | None:
        """The reverse of `Items.cell_of`. None if the cell leaves its row undecided."""
        return self.items.labels_in(cell)

    def normalised(self, label: str, separator: str | None) -> str:
        """A label that was typed, as files will have it."""
        steps = [step.strip() for step in label.split(">")]
        return (separator or " > ").join(steps) if all(steps) else label

    def hints(self, row: int) -> list[tuple[LabelSet, str]]:
        """Sets to offer even before there is a model, each with where it comes from."""
        return []

    def instances(self, rows: Sequence[int], trained_on: Sequence[int]) -> Instances:
        return self.items.data.instances[rows]

    def ranker(self) -> CRFRanker:
        return CRFRanker()


class ConnectiveTask(AnnotationTask):
    """Giving senses to a concordance's rows. The empty set says that a word is no connective."""

    no_label = "No connective"
    rows_at_once = 100  # since they have to be parsed

    def __init__(self, items: Items, taxonomy: str | None, options: CorpusOptions) -> None:
        super().__init__(items)
        self.labels = [own and tuple(map(normalise_sense, own)) for own in items.labels]
        self.declared = tuple(map(normalise_sense, items.declared))
        self.descriptions = {normalise_sense(n): own for n, own in items.descriptions.items()}
        self.declared = self.declared or _built_in_taxonomy(taxonomy, self.labels)
        self._columns = ConcordanceColumns(items.columns)
        first_rows = map(self._row, range(min(len(items), 500)))
        words = first_words(" ".join(row.sentence for row in first_rows))
        language = options.language or language_of_words(words)
        self._options = replace(options, language=language, parser=_parser(options, language))
        with warnings.catch_warnings(action="ignore", category=Notice):  # hints are optional
            self._lexicon: Lexicon = usual_lexicon(language)
        self._features, self._place_of_row = (
            connective_instances([], self._lexicon),
            dict[int, int](),
        )

    def passages(self, row: int) -> list[Passage]:
        cells = self._row(row)
        previous, sentence = cells.previous, cells.sentence
        edges = [0, *(edge for span in self._spans(row) for edge in span), len(sentence)]
        pieces = [sentence[start:end] for start, end in pairwise(edges)]
        return [Passage([previous], is_context=True)] * bool(previous) + [Passage(pieces)]

    def facts(self, row: int) -> list[str]:
        place, file = self.items.ids[row], self._row(row).file
        facts = [place if self.items.id_column else f"row {place}", file * (file not in place)]
        if not self._spans(row):
            facts.append(f"“{self._row(row).connective}” is not in the sentence just once")
        return list(filter(None, facts))

    def repeats(self, row: int) -> list[int]:
        """Those with the same word of the same sentence, after the same sentence."""
        cells = self._row(row)
        others = [
            other for other in self._rows_by_context[cells.previous, cells.sentence] if other != row
        ]
        spans = self._spans(row) if others else []
        return [other for other in others if spans and self._spans(other) == spans]

    def labels_in(self, cell: str) -> LabelSet | None:
        labels = read_verdict([cell]).labels
        return labels and tuple(map(normalise_sense, labels))

    def normalised(self, label: str, separator: str | None) -> str:
        found = self.labels_in(label) or ()
        if len(found) != 1:
            raise InputError(f"{label!r} cannot name a sense: use letters, and none of ; , | + ?")
        return found[0]

    def hints(self, row: int) -> list[tuple[LabelSet, str]]:
        proposed = self.labels_in(self._row(row).proposed)
        counts = self._lexicon.sense_counts.get(fold(self._row(row).connective), {})
        listed = sorted(counts, key=lambda sense: -counts[sense])
        listed = [s if s in self._nodes else PDTB2_IN_PDTB3.get(s, s) for s in listed]
        hints: list[tuple[LabelSet, str]] = [
            ((sense,), "lexicon") for sense in listed if sense in self._nodes
        ]
        return hints if proposed is None else [(proposed, TAGGER), *hints]

    def instances(self, rows: Sequence[int], trained_on: Sequence[int]) -> Instances:
        """Each row is parsed once. Features that training lacks are dropped, to save time."""
        if new := [
            row for row in dict.fromkeys([*rows, *trained_on]) if row not in self._place_of_row
        ]:
            texts = [context_text(r.previous, r.sentence) or "." for r in map(self._row, new)]
            documents = self._options.from_texts([self.items.ids[row] for row in new], texts)
            uses = list(zip(documents, map(self._tokens, new, documents), strict=True))
            features = stack_rows([self._features, connective_instances(uses, self._lexicon)])
            self._place_of_row |= {row: place for place, row in enumerate(new, len(self._features))}
            self._features = features
        trained = self._features[[self._place_of_row[row] for row in trained_on]]
        columns = np.unique(trained.values.nonzero()[1]).tolist()
        return self._features[[self._place_of_row[row] for row in rows]].with_columns(columns)

    def ranker(self) -> CRFRanker:
        return default_ranker()

    def _row(self, row: int) -> ConcordanceRow:
        return self._columns.row([cells[row] for cells in self.items.columns.values()])

    def _spans(self, row: int) -> list[Span]:
        """Where the connective stands in the sentence, if that is clear."""
        cells = self._row(row)
        document = tokenise("", cells.sentence)
        try:
            return document.character_spans(locate_connective(document, cells))
        except NotLocated:
            return []

    def _tokens(self, row: int, document: Document) -> Tokens:
        """Where the connective is not found, the last token stands in for it."""
        shift = len(document.text) - len(self._row(row).sentence)
        tokens = document.tokens_in((shift + a, shift + b) for a, b in self._spans(row))
        return tokens or (len(document) - 1,)

    @cached_property
    def _rows_by_context(self) -> dict[tuple[str, str], list[int]]:
        rows, previous = defaultdict(list), self.items.column("previous") or [""] * len(self.items)
        for row, (before, sentence) in enumerate(zip(previous, self.texts, strict=True)):
            rows[one_line(before), one_line(sentence)].append(row)
        return rows

    @cached_property
    def _nodes(self) -> set[str]:
        return set(nodes(self.declared))


def read_task(
    source: PathName, *, parser: str | None = None, language: str | None = None, **reading: Any
) -> AnnotationTask:
    taxonomy = reading.get("taxonomy")
    built_in = str(taxonomy).lower().replace("-", "")
    if built_in in (*TAXONOMIES, _NO_TAXONOMY) and taxonomy and not Path(taxonomy).is_file():
        reading, taxonomy = reading | {"taxonomy": None}, built_in
    else:
        taxonomy = None
    encoding = reading.pop("encoding", "utf-8")

    def read(own: str) -> Items:
        return read_items(source, may_add_labels=True, encoding=own, **reading)

    # Standard input can be read only once.
    items = read(encoding) if str(source) == "-" else in_utf8_or(encoding, read)
    if items.is_concordance:
        return ConnectiveTask(items, taxonomy, CorpusOptions(parser, language=language))
    if not items.text_column:
        raise InputError("no column seems to hold a text: name it with `text=`", items.source)
    if items.data.instances.shape[1] and not items.columns_of(*role.USED[1:]):
        cause = "a table cannot hold these features: first run `crfrank convert` with `to='csv'`"
        raise InputError(cause, items.source)
    if taxonomy in TAXONOMIES:
        items = replace(items, declared=TAXONOMIES[taxonomy], separator=".")
    return AnnotationTask(items)


def in_utf8_or(encoding: str, read: Callable[[str], Read]) -> Read:
    """One option names the encoding of input and result, though a user may save only one anew."""
    try:
        return read("utf-8")
    except InputError:
        if encoding == "utf-8":
            raise
    return read(encoding)


def checksum(text: str) -> str:
    """Of the letters and digits alone, which saving in a spreadsheet program does not change."""
    letters = "".join(filter(str.isalnum, folded(text)))
    return f"{zlib.crc32(letters.encode()):08x}"


def _built_in_taxonomy(name: str | None, labels: Sequence[LabelSet | None]) -> LabelSet:
    """The named taxonomy, or else the first that has most of the senses that the file uses."""
    if name:
        return TAXONOMIES.get(name, ())
    used = set().union(*filter(None, labels))
    known = {own: len(used.intersection(nodes(own))) for own in TAXONOMIES.values()}
    best = max(known, key=known.__getitem__)
    return best if 2 * known[best] >= len(used) else ()


def _parser(options: CorpusOptions, language: str | None) -> str:
    name = options.parser or language_data(language, "syntax").get("parser") or NO_PARSER
    if name == NO_PARSER or Parser(name).version:
        return name
    if options.parser:
        _ = Parser(name).nlp  # raises, with the line that installs it
    warnings.warn(f"{name} is not installed, so proposals rest on words alone", Notice, 2)
    return NO_PARSER
