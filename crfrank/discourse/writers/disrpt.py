"""DISRPT's .tok files of tokens with their marks, and .rels files of the relations on them."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from crfrank.discourse.corpus.readers.conllu import BEGIN, INSIDE, OUTSIDE
from crfrank.discourse.corpus.readers.disrpt import ARG1_FIRST, ARG2_FIRST, UNIT_GAP
from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.lexicon.taxonomies import prefixes
from crfrank.discourse.text.document import Document, Relation, Tokens, runs
from crfrank.discourse.writers.conllu import attribute_comments
from crfrank.discourse.writers.folders import filling_folder
from crfrank.errors import Notice
from crfrank.formats.controls import without_controls
from crfrank.formats.tables.concordance import one_line
from crfrank.formats.text import open_output
from crfrank.runtime.files import PathName

_HEADER = (
    "doc\tunit1_toks\tunit2_toks\tunit1_txt\tunit2_txt\tu1_raw\tu2_raw\ts1_toks\ts2_toks\t"
    "unit1_sent\tunit2_sent\tdir\trel_type\torig_label\tlabel\n"
)
# The labels of DISRPT 2025, each with the senses of the PDTB and of Versley that fall under it.
_LABELS = {
    "alternation": ("Expansion.Disjunction", "Expansion.Alternative"),
    "causal": ("Contingency.Cause", "Contingency.Negative-cause", "Result"),
    "concession": ("Comparison", "Concession"),
    "condition": ("Contingency", "Condition"),
    "conjunction": ("Expansion.Conjunction", "Expansion.List", "Comparison.parallel"),
    "contrast": (
        "Comparison.Contrast",
        "Comparison.Pragmatic contrast",
        "Expansion.Correction",
        "Expansion.Exception",
        "Expansion.Substitution",
    ),
    "elaboration": ("Expansion",),
    "explanation": (
        "Contingency.Cause+Belief",
        "Contingency.Cause+SpeechAct",
        "Contingency.Pragmatic cause",
        "Result.rhetorical",
    ),
    "mode": ("Comparison.Similarity", "Expansion.Manner"),
    "organization": ("interrupted",),
    "purpose": ("Contingency.Purpose", "Contingency.Goal"),
    "reformulation": ("Expansion.Equivalence", "Expansion.Restatement", "repetition"),
    "temporal": ("Temporal",),
}
_LABEL_OF = {sense.lower(): label for label, senses in _LABELS.items() for sense in senses}


def names_a_folder(output: PathName | None) -> bool:
    """A name without an ending is a folder, unless it is a file or a device already."""
    path = Path(output or "-")
    return path.is_dir() or not (path.suffix or path.exists() or str(path) == "-")


def write_disrpt(to: str, documents: Iterable[Document], output: PathName | None) -> None:
    """A folder gets the .tok file beside a .rels file, whose numbers refer to it."""
    streams: dict[str, IO[str]] = {}
    with ExitStack() as stack:
        if names_a_folder(output):
            folder = stack.enter_context(filling_folder(output))
            for kind in {to, "tok"}:
                name = f"{folder.folder.resolve().name}.{kind}"
                streams[kind] = stack.enter_context(folder.open(name))
        else:
            streams[to] = stack.enter_context(open_output(output))
        left_out = 0
        if "rels" in streams:
            streams["rels"].write(_HEADER)
        for document in documents:
            if "tok" in streams and document.words:
                streams["tok"].writelines(map(without_controls, _token_lines(document)))
            if "rels" in streams:
                whole = [r for r in document.relations if r.senses and r.arg1 and r.arg2]
                streams["rels"].writelines(_relation_line(document, r) for r in whole)
                left_out += len(document.relations) - len(whole)
    if left_out:
        message = f"connectives without a sense or an argument have no row in .rels: {left_out:,}"
        warnings.warn(message, Notice, stacklevel=2)


def _token_lines(document: Document) -> Iterator[str]:
    marks = [OUTSIDE] * len(document)
    for run in (run for relation in document.relations for run in runs(relation.connective)):
        marks[run.start : run.stop] = [BEGIN, *[INSIDE] * (len(run) - 1)]
    yield f"# newdoc id = {document.name}\n"
    yield attribute_comments(document.attributes)
    for number, (word, mark) in enumerate(zip(document.words, marks, strict=True), 1):
        yield "\t".join([str(number), word, *"_" * 7, mark]) + "\n"
    yield "\n"


def _relation_line(document: Document, relation: Relation) -> str:
    """Units come in the order of the text, and the connective is part of Arg2's."""
    arg2 = tuple(sorted({*relation.arg2, *relation.connective}))
    units = sorted([relation.arg1, arg2])
    sentences = [_sentences_of(document, unit) for unit in units]

    def words(tokens: Tokens) -> str:
        return UNIT_GAP.join(" ".join(document.words[r.start : r.stop]) for r in runs(tokens))

    def raw(tokens: Tokens) -> str:
        return UNIT_GAP.join(document.text[a:b] for a, b in document.character_spans(tokens))

    cells = [document.name, *map(_ranges, units), *map(words, units), *map(raw, units)]
    cells += [*map(_ranges, sentences), *map(words, sentences)]
    cells += [ARG2_FIRST if units[0] == arg2 else ARG1_FIRST, "explicit"]
    cells += [";".join(map(_original_label, relation.senses)), _label(relation.senses)]
    return without_controls("\t".join(map(one_line, cells))) + "\n"


def _sentences_of(document: Document, tokens: Tokens) -> Tokens:
    sentences = sorted(set(map(document.sentence_of, tokens)))
    return tuple(token for sentence in sentences for token in document.sentences[sentence])


def _ranges(tokens: Tokens) -> str:
    return ",".join(f"{r.start + 1}-{r.stop}" if r[1:] else str(r.stop) for r in runs(tokens))


def _original_label(sense: str) -> str:
    """In lower case, as DISRPT has it, unless the spelling could not be restored."""
    return sense.lower() if normalise_sense(sense.lower()) == sense else sense


def _label(senses: Sequence[str]) -> str:
    sense = senses[0].lower()
    return next((_LABEL_OF[node] for node in prefixes(sense)[::-1] if node in _LABEL_OF), sense)
