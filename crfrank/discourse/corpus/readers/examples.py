"""The example sentences that come with crfrank: labels in one file, and parses in another."""

import json
from dataclasses import replace
from pathlib import Path

from crfrank.discourse.corpus.readers.conllu import read_conllu
from crfrank.discourse.corpus.readers.mentions import locate_mention
from crfrank.discourse.text.document import Document, Relation
from crfrank.formats.examples import example_file
from crfrank.formats.text import read_lines

NAME = "examples"
LABELS, PARSES = "sentences.jsonl", "sentences.conllu"
PARSER = "de_core_news_md"


def examples_folder() -> Path:
    return example_file(LABELS).parent


def is_examples(folder: Path) -> bool:
    return (folder / LABELS).is_file() and (folder / PARSES).is_file()


def read_examples(folder: Path) -> list[Document]:
    """A document for each sentence. Only its *nachdem* or *während* is labelled."""
    rows = {row["id"]: row for _, line in read_lines(folder / LABELS) for row in [json.loads(line)]}
    documents = []
    for document in read_conllu(folder / PARSES):
        row = rows[document.name]
        tokens = locate_mention(document, row["connective"], "", range(len(document)))
        documents.append(
            replace(
                document,
                relations=[Relation(tokens, tuple(row["labels"]))] if row["labels"] else [],
                rejected=[] if row["labels"] else [tokens],
                exhaustive=False,
                gapless=False,
                language="de",
                parser=PARSER,
            )
        )
    return documents
