"""Which verbs occur with which conjunctions, counted on unlabelled text."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.text.document import Document, Relation, fold
from crfrank.errors import InputError
from crfrank.formats.tables.sheets import read_table
from crfrank.formats.tables.writing import write_rows
from crfrank.runtime.files import PathName, replacing
from crfrank.runtime.state import State, expect

_COLUMNS = ("conjunction", "argument", "verb", "count")
_ARGUMENTS = ("arg1", "arg2")  # the matrix clause and the subordinate clause
_QUANTILES = 4

Key = tuple[str, str, str]  # conjunction, argument, verb


@dataclass(frozen=True, eq=False)
class Associations:
    counts: Mapping[Key, int]

    @classmethod
    def count(cls, documents: Iterable[Document], conjunctions: Collection[str]) -> "Associations":
        """Count the main verb on each side of the conjunctions, one document at a time."""
        counts: Counter[Key] = Counter()
        for document in documents:
            for token, word in enumerate(document.lowered):
                if word not in conjunctions:
                    continue
                occurrence = Occurrence.of(document, Relation((token,)))
                if occurrence.link == "subordinate":
                    for argument, clause in occurrence.arguments:
                        if clause.verbs and clause.semantic_head:
                            counts[word, argument, clause.semantic_head] += 1
        return cls(counts)

    def strengths(self, argument: str, verb: str) -> dict[str, str]:
        """For a verb that was counted: per conjunction, "negative" or the quantile of its score."""
        return self._strengths.get((argument, verb), {})

    @cached_property
    def scores(self) -> dict[Key, float]:
        """Local mutual information: the count times its pointwise mutual information."""
        clauses: Counter[str] = Counter()
        with_conjunction: Counter[tuple[str, str]] = Counter()
        with_verb: Counter[tuple[str, str]] = Counter()
        for (conjunction, argument, verb), count in self.counts.items():
            clauses[argument] += count
            with_conjunction[argument, conjunction] += count
            with_verb[argument, verb] += count
        scores = {}
        for (conjunction, argument, verb), count in self.counts.items():
            by_chance = with_conjunction[argument, conjunction] * with_verb[argument, verb]
            pointwise = math.log2(count * clauses[argument] / by_chance)
            scores[conjunction, argument, verb] = count * pointwise
        return scores

    @cached_property
    def _strengths(self) -> dict[tuple[str, str], dict[str, str]]:
        positive = defaultdict(list)
        for (conjunction, argument, _), score in sorted(self.scores.items(), key=lambda i: i[1]):
            if score > 0:
                positive[conjunction, argument].append(score)
        unassociated = dict.fromkeys(sorted({key[0] for key in self.counts}), "negative")
        strengths: dict[tuple[str, str], dict[str, str]] = {}
        for (conjunction, argument, verb), score in self.scores.items():
            of_verb = strengths.setdefault((argument, verb), dict(unassociated))
            if score > 0:
                ranked = positive[conjunction, argument]
                quantile = _QUANTILES * bisect_left(ranked, score) // len(ranked)
                of_verb[conjunction] = f"q{quantile + 1}"
        return strengths

    def write(self, path: PathName) -> None:
        with replacing(path) as stream:
            write_rows(stream, [_COLUMNS, *self.to_state()["counts"]], "tsv")

    @classmethod
    def read(cls, path: PathName) -> "Associations":
        table = read_table(path, expected=_COLUMNS)
        columns = [table.required_column(name) for name in _COLUMNS]
        counts: Counter[Key] = Counter()
        for line, cells in table:
            conjunction, argument, verb, count = (fold(cells[column]) for column in columns)
            if argument not in _ARGUMENTS:
                raise InputError(f"the argument is arg1 or arg2, not {argument!r}", path, line)
            if not (count.isdecimal() and len(count) < 16 and int(count)):
                raise InputError(f"a count is a whole number above 0, not {count!r}", path, line)
            counts[conjunction, argument, verb] += int(count)
        if not counts:
            raise InputError("there are no counts below the header", path)
        return cls(counts)

    def to_state(self) -> State:
        return {"counts": [(*key, count) for key, count in sorted(self.counts.items())]}

    @classmethod
    def from_state(cls, state: State) -> "Associations":
        counts = {(str(a), str(b), str(c)): int(count) for a, b, c, count in state["counts"]}
        expect(all(0 < count < 2**63 for count in counts.values()), "association counts")
        return cls(counts)
