"""A page that shows the text with its connectives highlighted. It has no script."""

from collections.abc import Iterator
from html import escape

from crfrank.discourse.streaming import Piece
from crfrank.discourse.text.document import Document, Relation
from crfrank.discourse.writers.controls import without_controls

HEAD = """<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Connectives</title>
<style>
  body { font: 17px/2.1 Georgia, serif; color: #1c1c1c; background: #fff;
         max-width: 48rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
  h2, header, mark::after { font-family: system-ui, sans-serif; }
  h2 { font-size: 1rem; margin: 2rem 0 .5rem; border-bottom: 1px solid #ccc; }
  header { font-size: .85rem; line-height: 1.5; color: #555; }
  div { white-space: pre-wrap; }
  mark { background: #ffe28a; padding: .1em .2em; border-radius: .2em; }
  mark.unsure { background: #fff6d9; outline: 1px dashed #b58900; }
  mark[data-senses]::after { content: attr(data-senses); margin-left: .4em; white-space: nowrap;
                             font-size: .65em; color: #005a8d; }
</style>
</head>
<body>
<header>Point at a <mark>connective</mark> for its probability and full senses.
Those with a probability below 0.8 are <mark class="unsure">pale</mark>.</header>
"""
FOOT = "</body>\n</html>\n"
_SURE = 0.8


def highlighted(piece: Piece) -> str:
    document = piece.document
    heading = "" if piece.offset else f"<h2>{escape(document.name)}</h2>\n"
    return without_controls(f'{heading}<div dir="auto">{"".join(_marked_text(document))}</div>\n')


def _marked_text(document: Document) -> Iterator[str]:
    marked = [
        (span, _opening_tag(document, relation, with_senses=not number))
        for relation in document.relations
        for number, span in enumerate(document.character_spans(relation.connective))
    ]
    position = 0
    for (start, end), tag in sorted(marked):
        if end > position:  # the words of a contraction such as "im" share their characters
            start = max(start, position)
            yield escape(document.text[position:start])
            yield f"{tag}{escape(document.text[start:end])}</mark>"
            position = end
    yield escape(document.text[position:])


def _opening_tag(document: Document, relation: Relation, with_senses: bool) -> str:
    words, probability = document.quote(relation.connective), relation.probability
    heading = words if probability is None else f"{words}: {probability:.2f}"
    ranked = [f"{' + '.join(senses)}: {p:.2f}" for senses, p in relation.ranked]
    attributes = {"title": "\n".join([heading, *(ranked or relation.senses)])}
    if probability is not None and probability < _SURE:
        attributes["class"] = "unsure"
    if with_senses and relation.senses:
        attributes["data-senses"] = " + ".join(map(_short, relation.senses))
    written = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
    return f"<mark {written}>"


def _short(sense: str) -> str:
    """The second level of the sense, which is short and informative: Cause, Concession."""
    return sense.split(".")[:2][-1]
