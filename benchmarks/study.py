"""Do a study's intervals and tests hold? A simulation, with PCC's and GUM's senses as the truth.

Each document is tagged by a tagger that was trained on the other folds.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.manual import write_block
from crfrank import Notice, load_corpus
from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.study.forms import Forms
from crfrank.discourse.study.marks import marks_of
from crfrank.discourse.study.scanning import scan
from crfrank.discourse.study.statistics import (
    Sampled,
    corrected,
    count_interval,
    holm,
    rate_ratio,
    trend,
)
from crfrank.discourse.study.tallies import sense_probabilities
from crfrank.discourse.text.document import Document
from crfrank.discourse.text.tokenising import count_words
from crfrank.discourse.training import new_tagger
from crfrank.discourse.validation import cross_validate_tagger
from crfrank.reports.tables import Table

CORPORA = {"PCC": "pcc", "GUM": "gum"}
DRAWS, FOLDS, FORMS = 1000, 5, 20
SAMPLES = (100, 300)
RARE = 30  # a sense with fewer uses than this


class Uses(NamedTuple):
    """The uses of some forms, with a column for each sense that is annotated or tagged."""

    words: np.ndarray  # of each document
    documents: np.ndarray  # of each use
    tagged: np.ndarray
    true: np.ndarray

    def of(self, documents: np.ndarray) -> "Uses":
        """Those of these documents, which may repeat."""
        starts = np.searchsorted(self.documents, np.arange(len(self.words) + 1))
        rows = np.concatenate([np.arange(starts[d], starts[d + 1]) for d in documents])
        places = np.repeat(np.arange(len(documents)), np.diff(starts)[documents])
        return Uses(self.words[documents], places, self.tagged[rows], self.true[rows])

    def checked(self, sense: int, drawn: np.ndarray, with_model: bool = True) -> Sampled:
        """As `count --checked` has it. Without the model, no use counts as tagged."""
        tagged = self.tagged[:, sense] * with_model
        decided = np.where(drawn, self.true[:, sense], np.nan)
        values, mean, variance = corrected(tagged, decided, np.zeros(len(tagged), int), 1)
        after, before = (np.bincount(self.documents, v, len(self.words)) for v in (values, tagged))
        return Sampled(after, self.words, before, variance[0] / max(mean[0], 1e-9))

    def unchecked(self, column: np.ndarray) -> Sampled:
        return Sampled(np.bincount(self.documents, column, len(self.words)), self.words)


def out_of_fold(corpus: str) -> tuple[list[Document], list[Document]]:
    """The documents as annotated, and as tagged."""
    documents = load_corpus(corpus)
    tested = cross_validate_tagger(new_tagger(documents), documents, folds=FOLDS, n_jobs=1).tested
    return documents, [
        replace(d, relations=t.found) for d, t in zip(documents, tested, strict=True)
    ]


def frequent_uses(annotated: Sequence[Document], tagged: Sequence[Document]) -> Uses:
    """Those of the most frequent words that are connectives at least a quarter of the time."""
    words = Counter(word for document in annotated for word in document.lowered)
    forms = Counter(d.form(r.connective) for d in annotated for r in d.relations)
    sought = Forms([form for form, n in forms.most_common() if 0 < words[form] <= 4 * n][:FORMS])

    def senses_of_uses(documents: Sequence[Document]) -> list[list[Sequence[str]]]:
        pieces = (Piece("", document, 0) for document in documents)
        scanned = scan(((piece, marks_of(piece)) for piece in pieces), sought)
        return [[mark.senses if mark else () for mark in s.mark_of(sought)] for s in scanned]

    both = senses_of_uses(tagged), senses_of_uses(annotated)
    senses = sorted({s for documents in both for uses in documents for own in uses for s in own})
    return Uses(
        np.array([count_words(document.text) for document in annotated]),
        np.repeat(np.arange(len(annotated)), list(map(len, both[0]))),
        *(
            np.array([[s in own for s in senses] for uses in d for own in uses], float)
            for d in both
        ),
    )


def coverage_rows(name: str, uses: Uses, random: np.random.Generator) -> Iterator[list]:
    """Each draw takes documents with replacement, and then a sample of their uses to check."""
    totals, size = uses.true.sum(axis=0), len(uses.words)
    truth = totals / uses.words.sum()
    for rows in SAMPLES:
        bounds = np.empty((DRAWS, len(totals), 3, 2))  # as tagged, corrected, the sample alone
        for draw in range(DRAWS):
            own = uses.of(random.integers(size, size=size))
            drawn = random.permutation(len(own.documents)) < rows
            for sense in range(len(totals)):
                ways = own.unchecked(own.tagged[:, sense]), own.checked(sense, drawn)
                ways += (own.checked(sense, drawn, with_model=False),)
                bounds[draw, sense] = np.array(list(map(count_interval, ways))) / own.words.sum()
        held = ((bounds[..., 0] <= truth[:, None]) & (truth[:, None] <= bounds[..., 1])).mean(
            axis=0
        )
        widths = (bounds[..., 1] - bounds[..., 0]).mean(axis=0)
        for kind, senses in _by_frequency(totals):
            narrower = 1 - (widths[senses, 1] / widths[senses, 2]).mean()
            shares = *held[senses, :2].mean(axis=0), held[senses, 1].min(), narrower
            yield [f"{name}, {senses.sum()} {kind}", f"{rows} of {len(uses.documents):,}", *shares]


def rejection_rows(name: str, uses: Uses, random: np.random.Generator) -> Iterator[list]:
    """No difference is real here, so every rejection is false."""
    totals, size = uses.true.sum(axis=0), len(uses.words)
    p = np.ones((DRAWS, len(totals), 3))  # as annotated, corrected, a trend
    for draw in range(DRAWS):
        order = random.permutation(size)
        halves, tenths = ([uses.of(part) for part in np.array_split(order, n)] for n in (2, 10))
        drawn = [random.permutation(len(own.documents)) < SAMPLES[-1] // 2 for own in halves]
        for sense in np.flatnonzero(totals):
            p[draw, sense, 0] = rate_ratio(*(own.unchecked(own.true[:, sense]) for own in halves)).p
            checked = [own.checked(sense, rows) for own, rows in zip(halves, drawn, strict=True)]
            p[draw, sense, 1] = rate_ratio(*checked).p if any(c.total for c in checked) else 1
            years = [own.unchecked(own.true[:, sense]) for own in tenths]
            p[draw, sense, 2] = trend(years, range(10), 1).p
    for kind, senses in _by_frequency(totals):
        yield [f"{name}, {senses.sum()} {kind}", *(p[:, senses] < 0.05).mean(axis=(0, 1))]
    adjusted = np.apply_along_axis(holm, 1, p[:, totals > 0])
    yield [f"{name}, any sense by Holm's p", *(adjusted < 0.05).any(axis=1).mean(axis=0)]


def _by_frequency(totals: np.ndarray) -> list[tuple[str, np.ndarray]]:
    return [("frequent senses", totals >= RARE), ("rare senses", (totals > 0) & (totals < RARE))]


def tables(corpora: dict[str, Uses]) -> list[Table]:
    random = np.random.default_rng(0)
    held = [row for own in corpora.items() for row in coverage_rows(*own, random)]
    rejected = [row for own in corpora.items() for row in rejection_rows(*own, random)]
    headers = ["", "Checked", "Held, as tagged", "Held, corrected", "Worst sense", "Narrower by"]
    return [
        Table("", headers, held),
        Table("", ["Rejected", "Halves", "Halves, corrected", "Trend"], rejected),
    ]


def expected_table(documents: Sequence[Document]) -> Table:
    """Whether the sums of `count --expected` come nearer to the annotation than the counts."""
    true = Counter(sense for d in documents for r in d.relations for sense in r.senses)
    counted, expected = Counter[str](), Counter[str]()
    for fold in range(FOLDS):
        training = [document for at, document in enumerate(documents) if at % FOLDS != fold]
        for tagged in new_tagger(documents).fit(training).tag(documents[fold::FOLDS], top=1):
            for mark in marks_of(Piece("", tagged, 0)).connectives:
                counted.update(mark.senses)
                expected.update(sense_probabilities(mark))
    rare = [sense for sense, uses in true.items() if uses < RARE]
    errors = [sum(abs(own[s] - true[s]) for s in {*true, *own}) for own in (counted, expected)]
    totals = [sum(own[sense] for sense in rare) for own in (true, counted, expected)]
    rows = [
        ["Absolute error, summed over the senses", *map(round, errors)],
        [f"Total of the {len(rare)} rare senses (annotated: {totals[0]})", *map(round, totals[1:])],
    ]
    return Table("", [f"PCC, with {true.total():,} annotated senses", "Counted", "Expected"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.study", description=__doc__)
    parser.add_argument("--write", action="store_true", help="also put the tables into docs/")
    write = parser.parse_args().write
    warnings.simplefilter("ignore", Notice)
    found = tables({name: frequent_uses(*out_of_fold(c)) for name, c in CORPORA.items()})
    for block, own in {"study": found, "expected": [expected_table(load_corpus("pcc"))]}.items():
        text = "\n\n".join(table.render("markdown") for table in own)
        print(text, end="\n\n")
        if write:
            write_block(block, text)


if __name__ == "__main__":
    main()
