"""Each document's counts, and what a checked sample makes of them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from crfrank.discourse.lexicon.taxonomies import prefixes
from crfrank.discourse.study.checked import (
    Checked,
    check_population,
    check_untrained,
    with_whole_senses,
)
from crfrank.discourse.study.forms import Forms, spelling_key
from crfrank.discourse.study.marks import Mark
from crfrank.discourse.study.scanning import Scanned
from crfrank.discourse.study.selection import TOTAL, Text, Where, is_among
from crfrank.discourse.study.statistics import corrected
from crfrank.discourse.study.uses import Population, Use
from crfrank.discourse.tagger.provenance import sentence_key
from crfrank.discourse.text.document import fold
from crfrank.errors import InputError


class Key(NamedTuple):
    """What is counted. An empty field stands for all."""

    sense: str = ""
    form: str = ""  # its `spelling_key`


@dataclass(frozen=True)
class Question:
    """Which connectives count, and under which keys."""

    forms: Forms | None = None
    senses: Sequence[str] = ()
    where: Where = field(default_factory=Where)
    depth: int | None = None
    cross: bool = False
    expected: bool = False
    prepositions: bool = True

    def asks_for(self, use: Use) -> bool:
        return not self.forms or spelling_key(use.form) in map(spelling_key, self.forms.names)

    def keys(self, form: str, senses: Sequence[str]) -> list[Key]:
        """A key comes twice if two senses are alike up to `depth`."""
        keys = [key for sense in senses for key in self.sense_keys(form, sense)]
        return [Key(), Key(form=spelling_key(form)), *keys] if keys or not self.senses else []

    def sense_keys(self, form: str, sense: str) -> list[Key]:
        if not is_among(sense, self.senses):
            return []
        name = prefixes(sense)[: self.depth][-1]
        return [Key(name), *[Key(name, spelling_key(form))] * self.cross]


class _SampledUse(NamedTuple):
    """A use in the population of a checked sample."""

    document: int
    sample: int
    form: str
    tagged: Sequence[Key]
    number: int  # in that population


class Correction(NamedTuple):
    change: np.ndarray  # to each document's count
    mean: np.ndarray  # of each group's total over the sampled forms
    variance: np.ndarray
    tagged: np.ndarray  # each group's total over those forms, before
    rows: np.ndarray  # checked in each group


class Tallies:
    def __init__(
        self, question: Question, samples: Sequence[Checked] = (), senses: Collection[str] = ()
    ) -> None:
        self.question, self.samples = question, samples
        self.texts: list[Text] = []
        self.words: list[int] = []
        # By document. With `expected`, `values` has the sums of probabilities.
        self.found: defaultdict[Key, Counter[int]] = defaultdict(Counter)
        self.values: defaultdict[Key, Counter[int]] = defaultdict(Counter)
        self.spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.seen_forms: set[str] = set()
        self.senses = set(senses)  # those of the model, of the marks, and at last of the samples
        self.made_by: dict[str, None] = {}
        names = [*(question.forms.names if question.forms else ())]
        names += (form for checked in samples for form in checked.sample.forms)
        self.sought = Forms(names) if names else None
        self._scopes = [(c.sample.forms, Where(c.sample.where)) for c in samples]
        self._populations = [Population() for _ in samples]
        self._sentences: list[list[str]] = [[] for _ in samples]
        self._uses: list[_SampledUse] = []

    def add(self, scanned: Scanned) -> None:
        question = self.question
        is_counted = question.where(scanned.text)
        if is_counted and scanned.opens_document:
            self.texts.append(scanned.text)
            self.words.append(0)
        uses = (
            list(zip(scanned.uses, scanned.mark_of(self.sought), strict=True))
            if self.sought
            else []
        )
        sampled = self._add_sampled(uses, scanned, is_counted) if self.samples else ()
        if not is_counted or scanned.marks is None:
            return
        self.words[-1] += scanned.words
        self.made_by[scanned.marks.made_by] = None
        asked = {mark.spans[0][0] for use, mark in uses if mark and question.asks_for(use)}
        for mark in scanned.marks.connectives:
            self.senses.update(mark.senses)
            is_asked = not question.forms or mark.spans[0][0] in asked
            if is_asked and self._is_wanted(mark) and mark not in sampled:
                self._count(mark.form, mark)
        self.seen_forms.update(spelling_key(use.form) for use, mark in uses if mark)

    def finish(self, trained_sentences: Collection[str] = ()) -> None:
        """Make sure that the samples fit these texts, and take in their decisions."""
        for checked, population, sentences in zip(
            self.samples, self._populations, self._sentences, strict=True
        ):
            check_population(checked, population.size, population.fingerprint)
            trained = {at for at, key in enumerate(sentences, 1) if key in trained_sentences}
            check_untrained(checked, trained, list(self.made_by))
        samples = [with_whole_senses(c, self.senses, self.question.depth) for c in self.samples]
        decisions = [samples[use.sample].senses.get(use.number) for use in self._uses]
        if samples and all(senses is None for senses in decisions):
            raise InputError("none of these rows is among what is counted", self.samples[0].file)
        self.senses.update(*filter(None, decisions))
        self._tagged: defaultdict[Key, Counter[int]] = defaultdict(Counter)
        self._checked: defaultdict[Key, Counter[int]] = defaultdict(Counter)
        for at, (use, senses) in enumerate(zip(self._uses, decisions, strict=True)):
            for key in use.tagged:
                self._tagged[key][at] += 1
            for key in self.question.keys(use.form, senses) if senses else ():
                self._checked[key][at] += 1
        self._documents = np.array([use.document for use in self._uses], int)
        self._samples = np.array([use.sample for use in self._uses], int)
        self._forms = np.array([spelling_key(use.form) for use in self._uses], str)
        self._is_drawn = np.array([senses is not None for senses in decisions], bool)

    @property
    def keys(self) -> list[Key]:
        return list(dict.fromkeys([Key(), *self.values, *self._checked]))

    def total(self, key: Key) -> float:
        return self.values[key].total()

    def spelling(self, form: str) -> str:
        """That which the texts have most often."""
        return self.spellings[form].most_common(1)[0][0] if form else TOTAL

    def label(self, key: Key) -> str:
        form = self.spelling(key.form)
        return f"{key.sense}: {form}" if key.sense and key.form else key.sense or form

    def correction(self, key: Key, groups: np.ndarray) -> Correction | None:
        """None for a form that was not sampled. `groups` has that of each document."""
        uses = np.flatnonzero(self._forms == key.form if key.form else self._forms != "")
        if not len(uses):
            return None
        tagged, checked = (
            dense(own.get(key), len(self._uses))[uses] for own in (self._tagged, self._checked)
        )
        is_drawn, documents, size = self._is_drawn[uses], self._documents[uses], groups.max() + 1
        # Each sample has its own share of its population, so it corrects only that.
        parts = self._samples[uses] * size + groups[documents]
        values, *moments = corrected(
            tagged, np.where(is_drawn, checked, np.nan), parts, len(self.samples) * size
        )
        mean, variance = (moment.reshape(-1, size).sum(axis=0) for moment in moments)
        change = np.bincount(documents, values - tagged, len(groups))
        before, rows = (np.bincount(groups[documents], own, size) for own in (tagged, is_drawn))
        return Correction(change, mean, variance, before, rows)

    def _add_sampled(
        self, uses: Sequence[tuple[Use, Mark | None]], scanned: Scanned, is_counted: bool
    ) -> list[Mark]:
        """Count the uses that a sample was drawn from. Returns the connectives among them."""
        adpositions = set(scanned.marks.adpositions if scanned.marks else ())
        taken: list[Mark] = []
        end = -1
        for use, mark in uses:
            for sample, number in self._places(use, scanned.text):
                if use.start < end:
                    cause = f"{use.id} is in two samples, or under two forms, and would count twice"
                    raise InputError(cause, self.samples[sample].file)
                end = use.spans[0][1]
                if not is_counted or not self._is_asked(use, mark, adpositions):
                    continue
                keys, spelling = [], fold(use.connective)
                if mark and mark not in taken:  # "wenn … dann" is one, even if both were sampled
                    taken.append(mark)
                    keys = self._count(use.form, mark, spelling)
                self.spellings[spelling_key(use.form)][spelling] += not keys
                self._uses.append(_SampledUse(len(self.texts) - 1, sample, use.form, keys, number))
        return taken

    def _is_asked(self, use: Use, mark: Mark | None, adpositions: Collection[int]) -> bool:
        if not self.question.asks_for(use):
            return False
        if mark:
            return self._is_wanted(mark)
        return self.question.prepositions or " " in use.form or use.start not in adpositions

    def _places(self, use: Use, text: Text) -> Iterator[tuple[int, int]]:
        """Each sample whose population has the use, and the use's number there."""
        for sample, (forms, where) in enumerate(self._scopes):
            if spelling_key(use.form) in map(spelling_key, forms) and where(text):
                self._sentences[sample].append(sentence_key(use.sentence))
                yield sample, self._populations[sample].add(use)

    def _is_wanted(self, mark: Mark) -> bool:
        if not self.question.prepositions and mark.is_preposition is None:
            raise InputError(
                "`prepositions=False` needs parts of speech: count parsed CoNLL-U, or use a parser"
            )
        return self.question.prepositions or not mark.is_preposition

    def _count(self, form: str, mark: Mark, spelling: str = "") -> list[Key]:
        document, keys = len(self.texts) - 1, self.question.keys(form, mark.senses)
        self.spellings[spelling_key(form)][spelling or form] += 1
        for key in keys:
            self.found[key][document] += 1
            if not (self.question.expected and key.sense):
                self.values[key][document] += 1
        if self.question.expected:
            for sense, probability in sense_probabilities(mark).items():
                for key in self.question.sense_keys(form, sense):
                    self.values[key][document] += probability  # type: ignore[assignment]
        return keys


def sense_probabilities(mark: Mark) -> Mapping[str, float]:
    """The marginal of a class such as Temporal includes those below it, which count apart."""
    if mark.senses and not mark.marginals:
        raise InputError(
            "`expected=True` needs a model, or the JSON Lines or table of `tag --top 1`"
        )
    probabilities = dict(mark.marginals or {})
    for sense in sorted(probabilities, reverse=True):
        for above in filter(probabilities.__contains__, prefixes(sense)[:-1]):
            probabilities[above] = max(probabilities[above] - probabilities[sense], 0.0)
    return probabilities


def dense(counts: Mapping[int, float] | None, size: int) -> np.ndarray:
    values = np.zeros(size)
    if counts:
        values[list(counts)] = list(counts.values())
    return values
