"""The labelled real uses in `data/`, each with the text around it from its corpus."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from crfrank.corpora.locate import locate
from crfrank.discourse.text.document import Document, Relation
from crfrank.discourse.text.parsing import Parser
from crfrank.formats.examples import example_file

_CONTEXT = 400  # characters on each side


class Use(NamedTuple):
    file: str  # below the folder of corpora
    offset: int
    senses: tuple[str, ...]  # empty if the word is no connective
    half: str
    form: str

    @property
    def language(self) -> str:
        return "de" if self.file.startswith(("eltec/", "pcc/", "ud/de_")) else "en"

    def context(self) -> tuple[str, str]:
        """The text before the word, and from it on. That is at most a treebank's sentence, or a
        table's cell.
        """
        text, offset = _text(self.file), self.offset
        if self.file.endswith(".conllu"):
            before = text[text.rfind("\n", 0, offset) + 1 : offset].removeprefix("# text = ")
            return before, text[offset : text.find("\n", offset)]
        before, rest = text[max(offset - _CONTEXT, 0) : offset], text[offset : offset + _CONTEXT]
        if self.file.endswith(".tsv"):
            return re.split(r"[\t\n]", before)[-1], re.split(r"[\t\n]", rest)[0]
        return before, rest


def read_rows(name: str) -> list[dict[str, str]]:
    with example_file(name).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def read_uses(name: str = "real-uses.csv") -> list[Use]:
    uses = []
    for row in read_rows(name):
        file, offset = row["file"], int(row["offset"])
        form = row.get("form") or re.split(r"\W", _text(file)[offset : offset + 30])[0].lower()
        uses.append(Use(file, offset, _senses(row["senses"]), row["half"], form))
    return uses


def as_documents(uses: Sequence[Use], parser: str) -> list[Document]:
    """A document of parsed raw text for each use, with that use as its one relation."""
    contexts = [use.context() for use in uses]
    names = [f"{use.file}:{use.offset}" for use in uses]
    parsed = Parser(parser).parse_texts(names, list(map("".join, contexts)))
    return [
        replace(d, relations=[Relation(d.tokens_in([(len(before), len(before) + 1)]), use.senses)])
        for d, use, (before, _) in zip(parsed, uses, contexts, strict=True)
    ]


def without_uses(documents: Sequence[Document], uses: Sequence[Use]) -> list[Document]:
    """Training documents in which no connective has senses if a use in its text has that word."""
    held_out = {(Path(use.file).stem, use.form) for use in uses}

    def hidden(document: Document, relation: Relation) -> Relation:
        words = {(document.name, document.lowered[token]) for token in relation.connective}
        return relation if held_out.isdisjoint(words) else replace(relation, senses=())

    return [replace(d, relations=[hidden(d, r) for r in d.relations]) for d in documents]


def _senses(cell: str) -> tuple[str, ...]:
    return () if cell == "none" else tuple(cell.split("; "))


@cache
def _text(file: str) -> str:
    corpus, _, path = file.partition("/")
    return (locate(corpus) / path).read_text(encoding="utf-8")
