"""Write sentences.conllu from sentences.jsonl. Needs spaCy and its German pipeline."""

import json
from dataclasses import replace

from crfrank.discourse.corpus.readers.examples import LABELS, PARSER, PARSES, examples_folder
from crfrank.discourse.text.parsing import Parser
from crfrank.runtime.files import replacing

folder, parser = examples_folder(), Parser(PARSER)
rows = list(map(json.loads, (folder / LABELS).read_text(encoding="utf-8").splitlines()))
tokenised = parser.parse_texts([row["id"] for row in rows], [row["text"] for row in rows])
with replacing(folder / PARSES) as stream:
    for document in parser.parse([replace(d, sentence_starts=[0]) for d in tokenised]):
        print(f"# newdoc id = {document.name}\n# text = {document.text}", file=stream)
        for token, word in enumerate(document.words):
            end = document.spans[token][1]
            spacing = "SpaceAfter=No" if document.text[end : end + 1].strip() else "_"
            columns = (document.lemmas, document.upos, document.tags, document.morphs)
            annotation = (column[token] or "_" for column in columns)
            syntax = (document.heads[token] + 1, document.deprels[token], "_")
            print(token + 1, word, *annotation, *syntax, spacing, sep="\t", file=stream)
        print(file=stream)
