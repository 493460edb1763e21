"""CoNLL-U with DISRPT's marks in the last column."""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.readers.conllu import (
    ATTRIBUTE,
    BEGIN,
    CONTINUES,
    INSIDE,
    MADE_BY,
    OUTSIDE,
    PROBABILITY,
    RANKED,
    SENSES,
    ConlluSentence,
)
from crfrank.discourse.text.document import ROOT, Document, runs, short_attributes
from crfrank.formats.controls import without_controls

Marks = dict[int, list[str]]  # the items to add to each token's MISC

_OLD_MARK = re.compile(
    rf"\s*(?:(?:Conn|{SENSES}|{PROBABILITY}|{RANKED}|{CONTINUES}|{MADE_BY})=|Seg=[BI]-conn)",
    re.IGNORECASE,
)
_NOT_IN_ID = re.compile(r"[\s/%]")  # Universal Dependencies reserves the slash
_RESERVED = re.compile(r"[|;:,=%]|[^\S ]")
_RESERVED_IN_MISC = re.compile(r"[|=%]|[^\S ]")
_HEAD = re.compile(r"#+\s*(?:global\.|newdoc|meta::)")


def marked_lines(made_by: str, piece: Piece) -> str:
    """The lines as they were read, or new ones for raw text."""
    marks = _marks(piece.document)
    if marks and made_by:
        marks[min(marks)].append(f"{MADE_BY}={_RESERVED_IN_MISC.sub(_quoted, made_by)}")
    if piece.sentences is None:
        return without_controls("".join(_new_lines(piece, marks)))
    lines = list(_changed_lines(piece.sentences, marks))
    if piece.sentences and not piece.offset:
        first, attributes = piece.sentences[0], piece.document.attributes
        own = short_attributes(first.attributes)
        if added := {name: value for name, value in attributes.items() if own.get(name) != value}:
            # After the document's own attributes, since the last of two holds.
            ends = (at for at, line in enumerate(lines[: len(first.lines)], 1) if _HEAD.match(line))
            start = _newdoc(piece.document) * (first.newdoc is None)
            lines.insert(max(ends, default=0), without_controls(start + attribute_comments(added)))
    return "".join(lines)


def _newdoc(document: Document) -> str:
    return f"# newdoc id = {' '.join(document.name.split())}\n"


def attribute_comments(attributes: Mapping[str, str]) -> str:
    return "".join(
        f"{ATTRIBUTE}{_RESERVED_IN_MISC.sub(_quoted, name)} = {' '.join(value.split())}\n"
        for name, value in attributes.items()
    )


def _quoted(found: re.Match[str]) -> str:
    return quote(found[0])


def _marks(document: Document) -> Marks:
    marks = {}
    for relation in document.relations:
        first = relation.connective[0]
        for run in runs(relation.connective):
            marks.update({token: [INSIDE] for token in run})
            marks[run.start] = [BEGIN, f"{CONTINUES}={run.start - first}"]
        marks[first] = [BEGIN]
        if relation.probability is not None:
            marks[first].append(f"{PROBABILITY}={relation.probability:.4f}")
        if relation.senses:
            marks[first].append(f"{SENSES}={_joined(relation.senses)}")
        if ranked := [f"{_joined(senses)}:{p:.4f}" for senses, p in relation.ranked]:
            marks[first].append(f"{RANKED}={','.join(ranked)}")
    return marks


def _joined(senses: Sequence[str]) -> str:
    return ";".join(_RESERVED.sub(_quoted, sense) for sense in senses)


def _changed_lines(sentences: Sequence[ConlluSentence], marks: Marks) -> Iterator[str]:
    start = 0
    for sentence in sentences:
        lines = dict(sentence.lines)
        for token, number in enumerate(sentence.numbers, start):
            misc = sentence.rows[token - start][9]
            if token in marks or "conn" in misc.lower():
                before, _, after = lines[number].rpartition(misc)
                lines[number] = before + _with_marks(misc, marks.get(token)) + after
        start += len(sentence.rows)
        yield from lines.values()
        last = sentence.lines[-1][1]
        if sentence.is_last and not last.isspace():  # or the next file would join this sentence
            yield last[len(last.rstrip("\r\n")) :] or "\n\n"


def _with_marks(misc: str, marks: list[str] | None) -> str:
    """Replace earlier marks. A word that had one and is not a connective gets `Conn=O`."""
    items = [] if misc == "_" else misc.split("|")
    kept = [item for item in items if not _OLD_MARK.match(item)]
    return "|".join(kept + (marks or [OUTSIDE] * (len(kept) < len(items))))


def _new_lines(piece: Piece, marks: Marks) -> Iterator[str]:
    document, spans = piece.document, piece.document.spans
    layers = [document.words, document.lemmas, document.upos, document.tags, document.morphs]
    if document.words and not piece.offset:
        yield _newdoc(document)
        yield attribute_comments({"file": piece.file, **document.attributes})
    name = _NOT_IN_ID.sub(lambda found: quote(found[0], safe=""), document.name)
    for number, sentence in enumerate(document.sentences):
        if document.opens_paragraph(number) and (number or not piece.continues_paragraph):
            yield "# newpar\n"
        # Pieces are written independently, so an offset stands in for the sentence's number.
        yield f"# sent_id = {name}:{piece.offset + spans[sentence.start][0]}\n"
        rows, text = [], ""
        for token in sentence:
            joined = token + 1 < len(document) and spans[token][1] == spans[token + 1][0]
            text += document.words[token] + " " * (not joined)
            row = [str(token - sentence.start + 1), *(c[token] if c else "" for c in layers)]
            if document.parsed:
                head = document.heads[token]
                row += [str(0 if head == ROOT else head - sentence.start + 1)]
                row += [document.deprels[token], ""]
            else:
                row += [""] * 3
            row.append("|".join(["SpaceAfter=No"] * joined + marks.get(token, [])))
            rows.append("\t".join(cell or "_" for cell in row) + "\n")
        yield f"# text = {text.rstrip()}\n{''.join(rows)}\n"
