"""CoNLL-2016: a corpus in the shared task's JSON, and the same relations as a system's output."""

import json
import warnings
from collections import Counter
from collections.abc import Iterable
from itertools import count
from typing import Any

from crfrank.discourse.lexicon.taxonomies import prefixes
from crfrank.discourse.text.document import ROOT, Document, Relation, Tokens
from crfrank.discourse.writers.folders import filling_folder
from crfrank.errors import Notice
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import listing

# The English senses that the task's validator accepts, and what else each stands for.
_TASK_SENSES = {
    "Temporal.Asynchronous.Precedence": (),
    "Temporal.Asynchronous.Succession": (),
    "Temporal.Synchrony": ("Temporal.Synchronous",),
    "Contingency.Cause.Reason": (
        "Contingency.Cause+Belief.Reason+Belief",
        "Contingency.Cause+SpeechAct.Reason+SpeechAct",
        "Contingency.Purpose.Arg1-as-goal",
        "Contingency.Pragmatic cause",
    ),
    "Contingency.Cause.Result": (
        "Contingency.Cause+Belief.Result+Belief",
        "Contingency.Cause+SpeechAct.Result+SpeechAct",
        "Contingency.Cause.NegResult",
        "Contingency.Purpose",
    ),
    "Contingency.Condition": ("Contingency.Condition+SpeechAct", "Contingency.Pragmatic condition"),
    "Comparison.Contrast": ("Comparison.Pragmatic contrast",),
    "Comparison.Concession": ("Comparison.Concession+SpeechAct", "Comparison.Pragmatic concession"),
    "Expansion.Conjunction": ("Expansion.List", "Comparison.Similarity"),
    "Expansion.Instantiation": (),
    "Expansion.Restatement": (
        "Expansion.Level-of-detail",
        "Expansion.Equivalence",
        "Expansion.Manner",
    ),
    "Expansion.Alternative": (
        "Expansion.Disjunction",
        "Contingency.Negative-condition",
        "Contingency.Negative-condition+SpeechAct",
    ),
    "Expansion.Alternative.Chosen alternative": ("Expansion.Substitution",),
    "Expansion.Exception": (),
}
_IN_TASK = {sense: own for own, others in _TASK_SENSES.items() for sense in (own, *others)}
_PARTS = {"Connective": "connective", "Arg1": "arg1", "Arg2": "arg2"}
_NO_TREE = "(())"  # as the task has it where its parser failed


def write_conll2016(documents: Iterable[Document], output: PathName | None) -> None:
    ids, unknown = count(), Counter[str]()
    with (
        filling_folder(output) as folder,
        folder.open("relations.json") as relations,
        folder.open("output.json") as system_output,
        folder.open("parses.json") as parses,
    ):
        parses.write("{")
        for number, document in enumerate(documents):
            folder.write(f"raw/{folder.stem_for(document)}", document.text)
            parses.write(", " * bool(number) + json.dumps({document.name: _parse(document)})[1:-1])
            for relation in document.relations:
                common = {"DocID": document.name, "ID": next(ids), "Type": "Explicit"}
                print(json.dumps(common | _as_annotation(document, relation)), file=relations)
                for sense in relation.senses[:1]:
                    unknown.update([] if _task_sense(sense) else [sense])
                    print(json.dumps(common | _as_system_output(relation)), file=system_output)
        parses.write("}\n")
    if unknown:
        cause = f"CoNLL-2016 has no English sense for {listing(list(unknown))}"
        message = f"{cause}, so its validator will refuse {unknown.total():,} lines of output.json"
        warnings.warn(message, Notice, stacklevel=2)


def _task_sense(sense: str) -> str | None:
    return next((_IN_TASK[node] for node in prefixes(sense)[::-1] if node in _IN_TASK), None)


def _as_annotation(document: Document, relation: Relation) -> dict[str, Any]:
    def address(token: int) -> list[int]:
        sentence = document.sentence_of(token)
        return [*document.spans[token], token, sentence, token - document.sentence_starts[sentence]]

    def part(tokens: Tokens) -> dict[str, Any]:
        spans = document.character_spans(tokens)
        return {
            "CharacterSpanList": spans,
            "RawText": " ".join(document.text[start:end] for start, end in spans),
            "TokenList": list(map(address, tokens)),
        }

    parts = {name: part(getattr(relation, field)) for name, field in _PARTS.items()}
    return {"Sense": relation.senses, **parts}


def _as_system_output(relation: Relation) -> dict[str, Any]:
    parts = {name: {"TokenList": getattr(relation, field)} for name, field in _PARTS.items()}
    return {"Sense": [_task_sense(relation.senses[0]) or relation.senses[0]], **parts}


def _parse(document: Document) -> dict[str, Any]:
    return {"sentences": [_sentence(document, tokens) for tokens in document.sentences]}


def _sentence(document: Document, tokens: range) -> dict[str, Any]:
    def node(token: int) -> str:
        return "ROOT-0" if token == ROOT else f"{document.words[token]}-{token - tokens.start + 1}"

    def details(token: int) -> dict[str, Any]:
        start, end = document.spans[token]
        offsets = {"CharacterOffsetBegin": start, "CharacterOffsetEnd": end}
        return offsets | {"Linkers": [], "PartOfSpeech": document.tags[token]}

    attached = (token for token in tokens if document.deprels[token])
    return {
        "dependencies": [[document.deprels[t], node(document.heads[t]), node(t)] for t in attached],
        "parsetree": _NO_TREE,
        "words": [[document.words[token], details(token)] for token in tokens],
    }
