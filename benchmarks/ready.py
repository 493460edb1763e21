"""The ready taggers on rare forms, on contrast against concession, and on careless writing."""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.real_uses import Use, as_documents, read_uses
from benchmarks.senses import balanced_accuracy
from crfrank import ConnectiveTagger, Notice, load
from crfrank.corpora.locate import located
from crfrank.discourse.corpus import load_corpora
from crfrank.discourse.corpus.readers.options import NO_PARSER, CorpusOptions
from crfrank.discourse.corpus.readers.raw_text import from_raw_text
from crfrank.discourse.evaluation import TaggerEvaluation, evaluate_tagger
from crfrank.discourse.ready import careless
from crfrank.discourse.ready.recipes import READY
from crfrank.discourse.text.document import WRITTEN, Document, Relation
from crfrank.reports.tables import Table

CONTRAST, CONCESSION = "Comparison.Contrast", "Comparison.Concession"
REWRITINGS: dict[str, Callable[[Document], Document]] = {
    "as written": lambda document: document,
    "no commas": careless.without_commas,
    "lower case": careless.in_lower_case,
    "capitals": careless.in_capitals,
    "title case": careless.in_title_case,
}
_FOLDS = 5
_DRAWS = 5000


def uses_of(sample: str, language: str, half: str) -> list[Use]:
    return [u for u in read_uses(f"real-{sample}.csv") if (u.language, u.half) == (language, half)]


def tagged_uses(tagger: ConnectiveTagger, uses: Sequence[Use]) -> list[Relation | None]:
    """For each use, the connective that the tagger finds at its first word."""
    documents = as_documents(uses, READY[uses[0].language].choose_parser())
    return [
        next((r for r in found.relations if given.relations[0].connective[0] in r.connective), None)
        for given, found in zip(documents, tagger.tag(documents), strict=True)
    ]


def rare_forms(tagger: ConnectiveTagger, language: str, half: str) -> list[object]:
    """Means over forms. A sense is right if the first that is given is among those of the use."""
    uses = uses_of("rare", language, half)
    found, right, rejected = defaultdict(list), defaultdict(list), []
    for use, relation in zip(uses, tagged_uses(tagger, uses), strict=True):
        if use.senses:
            found[use.form].append(relation is not None)
            right[use.form].append(relation is not None and relation.senses[0] in use.senses)
        else:
            rejected.append(relation is None)
    shares = np.array(list(map(fmean, right.values())))
    means = np.random.default_rng(0).choice(shares, (_DRAWS, len(shares))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return [
        len(shares),
        sum(map(len, right.values())),
        fmean(map(fmean, found.values())),
        f"{shares.mean():.3f} [{low:.2f}, {high:.2f}]",
        f"{sum(rejected)}/{len(rejected)}",
    ]


def contrast(tagger: ConnectiveTagger, language: str, half: str) -> Iterator[list[object]]:
    """The uses that are one or the other. The tagger is given the connective."""
    uses = [u for u in uses_of("contrast", language, half) if u.senses]
    uses = [use for use in uses if use.senses[0].startswith((CONTRAST, CONCESSION))]
    documents = as_documents(uses, READY[language].choose_parser())
    relations = [d.relations[0] for d in tagger.tag(documents, top=1, keep_connectives=True)]
    gold = np.array([CONTRAST in use.senses for use in uses])
    found = np.array([CONTRAST in relation.senses for relation in relations])
    chances = np.array([relation.marginals[CONTRAST] for relation in relations])
    commonest = {"de": "aber", "en": "but"}[language]
    is_commonest = np.array([use.form == commonest for use in uses])
    for name, rows in ((commonest, is_commonest), ("all three", slice(None))):
        auc = roc_auc_score(gold[rows], chances[rows])
        yield [name, balanced_accuracy(gold[rows], found[rows]), f"{auc:.2f}"]


def held_out(language: str) -> Iterator[tuple[ConnectiveTagger, list[Document]]]:
    """Taggers, each with annotated documents that it was not trained on."""
    if language == "en":
        yield load("en-light"), load_corpora(located("gum:dev"), parser=NO_PARSER)
        return
    recipe = READY["de-light"]
    training, corpus = recipe.documents(), load_corpora(located("pcc"), parser=NO_PARSER)
    for fold in range(_FOLDS):
        names = {document.name for document in corpus[fold::_FOLDS]}
        rest = [d for d in training if d.source == WRITTEN or d.name not in names]
        yield (
            ConnectiveTagger(recipe.untrained(rest).identifier, None).fit(rest),
            corpus[fold::_FOLDS],
        )


def careless_writing(
    tests: Iterable[tuple[ConnectiveTagger, list[Document]]], language: str
) -> list[float]:
    """F1 of identification in raw text, for each way to rewrite it."""
    options = CorpusOptions(READY[language].choose_parser(), language=language)
    tested = defaultdict(list)
    for tagger, documents in tests:
        for name, rewrite in REWRITINGS.items():
            rewritten = from_raw_text(list(map(rewrite, documents)), options)
            tested[name] += evaluate_tagger(tagger, rewritten).tested
    return [TaggerEvaluation(own, name).identification.f1 for name, own in tested.items()]


def main() -> None:
    parts = ["rare", "contrast", "careless"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ready", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--half", choices=["choose", "report"], default="report")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", Notice)
    half, names = arguments.half, ["de-light", "de", "en-light", "en"]
    tables = {
        "rare": lambda: Table(
            "Rare forms",
            ["", "forms", "uses", "found", "with the right sense", "other uses rejected"],
            [[name, *rare_forms(load(name), name[:2], half)] for name in names],
        ),
        "contrast": lambda: Table(
            "Contrast against concession",
            ["", "", "balanced accuracy", "AUC"],
            [[name, *row] for name in names for row in contrast(load(name), name[:2], half)],
        ),
        "careless": lambda: Table(
            "F1 of identification",
            ["", *REWRITINGS],
            [[code, *careless_writing(held_out(code), code)] for code in ("de", "en")],
        ),
    }
    for part in arguments.only:
        print(tables[part]().render("markdown"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
