"""Every occurrence of a word in a collection of texts, as a spreadsheet corpus to annotate."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from heapq import nsmallest
from typing import Any, NamedTuple, Unpack

from crfrank.discourse.corpus.readers.spreadsheet import context_text
from crfrank.discourse.corpus.texts import TextKeywords
from crfrank.discourse.study.forms import Forms
from crfrank.discourse.study.marks import Mark
from crfrank.discourse.study.scanning import (
    Scanned,
    Tagging,
    in_language,
    made_by,
    only_marked,
    scan,
)
from crfrank.discourse.study.selection import Conditions, Where, check_senses, is_among, split_list
from crfrank.discourse.study.sources import Sources, text_of
from crfrank.discourse.study.uses import Population, Use, UseFinder
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import GAP, Relation
from crfrank.discourse.writers.records import RankedColumns, rounded
from crfrank.errors import InputError, Notice
from crfrank.formats.answers import refuse_replacing_answers
from crfrank.formats.endings import CONCORDANCES
from crfrank.formats.tables.concordance import (
    DRAW,
    MADE_BY,
    NO_CONNECTIVE,
    SAMPLE,
    UNDECIDED,
    attribute_header,
)
from crfrank.formats.tables.samples import Sample
from crfrank.formats.tables.writing import write_sheet
from crfrank.models.parameters import check_count
from crfrank.runtime.files import PathName, refuse_overwriting
from crfrank.runtime.jobs import batches
from crfrank.runtime.progress import track
from crfrank.runtime.strings import listing

_USES_AT_ONCE = 500


class Drawn(NamedTuple):
    number: int  # of the use in the population
    draw: int  # its place in the random order; the first rows in that order are a sample too


@dataclass(frozen=True)
class Concordance:
    uses: Sequence[Use]  # in the order of the texts
    drawn: Sequence[Drawn]  # one for each use
    sample: Sample
    made_by: str
    inputs: Sequence[PathName]
    ranked_columns: RankedColumns | None = None  # None if nothing proposes senses

    @property
    def total(self) -> int:
        """The number of uses before sampling."""
        return self.sample.population

    def write(self, output: PathName | None = None) -> None:
        """As CSV, TSV or XLSX by the name's ending, or as CSV to standard output."""
        refuse_overwriting(output, self.inputs)
        refuse_replacing_answers(output)
        header = ["id", "left", "connective", "right", "senses"]
        if self.ranked_columns:
            header += ["probability", "proposed", "sense_probability"]
        header += ["sentence", "previous", "occurrence", "position"]
        header += ["file", "document", "start", "end"]
        if self.ranked_columns:
            header += self.ranked_columns.header
        names = dict.fromkeys(name for use in self.uses for name in use.attributes)
        header += [*map(attribute_header, names), DRAW, SAMPLE, MADE_BY]
        rows = (
            [
                *self._row(use),
                *map(use.attributes.get, names),
                draw,
                self.sample.cell(number),
                self.made_by,
            ]
            for use, (number, draw) in zip(self.uses, self.drawn, strict=True)
        )
        write_sheet(output, header, rows, CONCORDANCES.by_ending(output))

    def _row(self, use: Use) -> list[Any]:
        row: list[Any] = [use.id, use.left, use.connective, use.right, UNDECIDED]
        relation = use.relation or Relation(())
        if self.ranked_columns:
            proposal = ["; ".join(relation.senses), rounded(relation.sense_probability)]
            row += [rounded(relation.probability)]
            row += proposal if use.is_tagged else [NO_CONNECTIVE, None]
        position = GAP.join(str(start) for start, _ in use.parts)
        row += [use.sentence, use.previous, *map(_as_number, (use.occurrence, position))]
        row += [use.file, use.document if use.document != use.file else "", use.start, use.end]
        return row + (self.ranked_columns.cells(relation) if self.ranked_columns else [])


def _as_number(cell: str) -> int | str:
    return int(cell) if cell.isdecimal() else cell


def concordance(
    form: str | Sequence[str] | None,
    files: PathName | Iterable[PathName],
    *,
    model: ConnectiveTagger | None = None,
    sense: str | Sequence[str] | None = None,
    where: Conditions = None,
    sample: int | None = None,
    seed: int = 0,
    top: int = 0,
    **reading: Unpack[TextKeywords],
) -> Concordance:
    """The occurrences of a form, or of several, as `crfrank connectives concordance` finds them.

    Without a form, they are all connectives that the `model` finds, or else that the files mark.
    `sense` keeps those with that sense, and `where` those in such texts. With the same `seed`, a
    larger `sample` contains the smaller one.
    """
    forms, senses, conditions = (
        None if form is None else Forms(form),
        split_list(sense),
        Where(where),
    )
    check_count("sample", sample or 0)
    if model:
        model.check_options(top)
        check_senses(senses, model.sense_names)
    elif top:
        raise InputError("`top=` ranks a model's senses, so it needs `model=`")
    sources = Sources(files, reading)
    sources.check_attributes(conditions.attributes)
    pieces = scan((own for own in sources.pieces() if conditions(text_of(own[0]))), forms)
    needs_marks = bool(senses) or not forms  # otherwise a model sees only the rows that are drawn
    if needs_marks and model:
        pieces = Tagging(model, conditions, forms, top=top)(pieces)
    elif needs_marks:
        pieces = only_marked(pieces, "give `model=`")
    elif model:
        pieces = in_language(pieces, model)

    search, population = _Search(forms, senses), Population()
    uses, drawn = _sampled(search.uses_in(pieces), population, sample, seed)
    if not model:
        check_senses(senses, search.seen_senses)
    elif not needs_marks:
        parts, lenient = list(batches(uses, lambda _: 1, _USES_AT_ONCE)), model.for_any_language()
        uses = [use for part in track(parts, "tagging") for use in _with_senses(part, lenient, top)]
    selection = forms.names if forms else (), conditions.written, senses
    record = Sample(*selection, seed, len(uses), population.size, population.fingerprint)
    if not uses:
        _warn_of_nothing(record)
    ranked = RankedColumns(top, model.sense_names if model and top else ())
    proposals = ranked if model or search.made_by else None
    return Concordance(
        uses, drawn, record, made_by(model, search.made_by), sources.inputs, proposals
    )


def _warn_of_nothing(sample: Sample) -> None:
    sought = listing(sample.forms) or "a connective"
    senses = f" as {' or '.join(sample.senses)}" if sample.senses else ""
    scope = f"texts with {' and '.join(sample.where)}" if sample.where else "these texts"
    warnings.warn(f"{sought}{senses} is not in {scope}", Notice, stacklevel=3)


class _Search:
    """Gives each use the connective that is marked there, and selects by its senses."""

    def __init__(self, forms: Forms | None, senses: Sequence[str]) -> None:
        self._forms, self._senses, self._finder = forms, senses, UseFinder()
        self.seen_senses: set[str] = set()
        self.made_by: dict[str, None] = {}

    def uses_in(self, pieces: Iterable[Scanned]) -> Iterator[Use]:
        for scanned in pieces:
            marks = scanned.marks.connectives if scanned.marks else ()
            if scanned.marks and marks:
                self.made_by[scanned.marks.made_by] = None
                self.seen_senses.update(sense for mark in marks for sense in mark.senses)
            found: Iterable[tuple[Use, Mark | None]]
            if self._forms:
                found = zip(scanned.uses, scanned.mark_of(self._forms), strict=True)
            else:
                assert scanned.piece
                wanted = list(filter(self._is_wanted, marks))
                uses = self._finder.at(scanned.piece, [(mark.spans, mark.form) for mark in wanted])
                found = zip(uses, wanted, strict=True)
            for use, mark in found:
                if self._is_wanted(mark):
                    yield use._replace(relation=mark.relation, is_tagged=True) if mark else use

    def _is_wanted(self, mark: Mark | None) -> bool:
        senses = mark.senses if mark else ()
        return not self._senses or any(is_among(sense, self._senses) for sense in senses)


def _sampled(
    uses: Iterable[Use], population: Population, size: int | None, seed: int
) -> tuple[list[Use], list[Drawn]]:
    """The uses whose ids have the lowest hashes, in the order of the texts."""
    hashed = (
        (blake2b(f"{seed} {use.id!a}".encode(), digest_size=8).digest(), population.add(use), use)
        for use in uses
    )
    lowest = sorted(hashed) if size is None else nsmallest(size, hashed)
    rows = sorted((Drawn(number, draw), use) for draw, (_, number, use) in enumerate(lowest, 1))
    return [use for _, use in rows], [drawn for drawn, _ in rows]


def _with_senses(uses: Sequence[Use], model: ConnectiveTagger, top: int) -> list[Use]:
    """The model sees what training on these rows would: each sentence and the one before."""
    texts = [context_text(use.previous, use.sentence) for use in uses]
    results = list(uses)
    for pipeline, places, documents in model.route(model.read_texts([u.id for u in uses], texts)):
        assumed, verdicts = [], []
        scored = pipeline.identifier.score(documents)
        for place, document, candidates in zip(places, documents, scored, strict=True):
            shift = len(document.text) - len(uses[place].sentence)
            tokens = document.tokens_in((shift + a, shift + b) for a, b in uses[place].parts)
            chosen = pipeline.identifier.choose(document, candidates).relations
            # The model may have taken a longer connective, such as "auch wenn" for "wenn", or
            # have left out a particle, as corpora often mark "um" for "um … zu".
            upos = document.upos
            needed = {*tokens[:1], *(t for t in tokens if not upos or upos[t] != "PART")}
            tagged = [r for r in chosen if needed <= set(r.connective)]
            untagged = [r for r in candidates if r.connective == tokens]
            relation = (tagged or untagged or [Relation(tokens, probability=0.0)])[0]
            assumed.append(replace(document, relations=[relation]))
            verdicts.append(bool(tagged))
        with_senses = pipeline.with_senses(assumed, top)
        for place, document, is_tagged in zip(places, with_senses, verdicts, strict=True):
            results[place] = uses[place]._replace(
                relation=document.relations[0], is_tagged=is_tagged
            )
    return results
