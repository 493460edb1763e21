"""A page that shows the text with its connectives and their arguments.

The text is split into passages that no relation leaves. Relations are numbered within a passage,
so a few style rules link each connective to its arguments, however long the text is.
"""

import json
import re
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any

from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.lexicon.taxonomies import nodes, prefixes
from crfrank.discourse.text.document import Document, Relation, Span
from crfrank.discourse.writers.spool import spooled
from crfrank.formats.controls import without_controls
from crfrank.formats.text import open_output, source_name
from crfrank.runtime.files import PathName

_SURE = 0.8
_RULES_IN_HEAD = 16  # for this many relations in a passage; a text with more brings its own
_DIRECTION = re.compile(r"Arg[12]-as-")


class Page:
    """The page for a model with these senses. It can be filtered by those that occur."""

    def __init__(self, senses: Sequence[str] = (), made_by: str = "") -> None:
        self._classes = {node: f"s{n}" for n, node in enumerate(sorted(nodes(tuple(senses))))}
        self._made_by = made_by

    def render(self, piece: Piece) -> str:
        """A line of JSON, with the piece's part of the page and what the page's head needs."""
        document = piece.document
        passages = _passages(document)
        most = max((len(relations) for _, relations in passages), default=0)
        rules = "".join(map(_argument_rules, range(_RULES_IN_HEAD, most)))
        text = "".join(self._passage(document, *passage) for passage in passages)
        style = f"<style>{rules}</style>\n" if rules else ""
        heading = "" if piece.offset else _heading(document)
        language = escape(document.language or "")
        part = {
            "html": f'{style}{heading}<div dir="auto" lang="{language}">{text}</div>\n',
            "senses": [name for r in document.relations for name in ("", *self._sense_classes(r))],
            "language": language,
        }
        return json.dumps(part) + "\n"

    def save(
        self, parts: Iterable[str], output: PathName | None, sources: Sequence[PathName]
    ) -> None:
        counts, languages = Counter[str](), Counter[str]()

        def look_at(part: Mapping[str, Any]) -> None:
            counts.update(part["senses"])
            languages[part["language"]] += len(part["html"])

        with spooled(parts, look_at) as pieces, open_output(output) as stream:
            language = max(filter(None, languages), key=languages.__getitem__, default="und")
            stream.write(without_controls(self._head(_title(sources), language, counts)))
            stream.writelines(without_controls(piece["html"]) for piece in pieces)
            footer = f'<footer lang="en">Made by {escape(self._made_by)}.</footer>\n'
            stream.write(without_controls(footer) * bool(self._made_by) + "</body>\n</html>\n")

    def _head(self, title: str, language: str, counts: Counter[str]) -> str:
        present = {node: name for node, name in self._classes.items() if counts[name]}
        options = "".join(
            f'<option value="{name}">{escape(node)} ({counts[name]:,})</option>'
            for node, name in {"all": "", **present}.items()
        )
        choice = f'<nav lang="en"><label>Sense <select>{options}</select></label></nav>'
        rules = [
            *map(_argument_rules, range(_RULES_IN_HEAD)),
            *map(_filter_rules, present.values()),
        ]
        style, script = (
            files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js")
        )
        digest = b64encode(sha256(script.encode()).digest()).decode()
        policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
        return f"""<!doctype html>
<html lang="{language}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escape(title)}</title>
<style>
{style}{"".join(rules)}</style>
<script>{script}</script>
</head>
<body>
<h1 lang="en">{escape(title)}</h1>
<header lang="en">Point at a <b>connective</b>, or tab to it, for its probability, its full senses
and its <span class="arg1">first</span> and <span class="arg2">second</span> argument. Below a
probability of {_SURE}, a connective is <b class="unsure">pale</b>, and senses have a question
mark.</header>
{choice if present else ""}
"""

    def _passage(self, document: Document, extent: Span, relations: Sequence[Relation]) -> str:
        marks: dict[Span, str] = {}
        arguments = defaultdict(list)
        for number, relation in enumerate(relations):
            for part, span in enumerate(document.character_spans(relation.connective)):
                marks[span] = self._opening_tag(document, relation, number, is_first=not part)
            for letter, tokens in (("a", relation.arg1), ("b", relation.arg2)):
                for span in document.character_spans(tokens):
                    arguments[span].append(f"{letter}{number}")
        classes = ["passage", *dict.fromkeys(c for r in relations for c in self._sense_classes(r))]
        text = "".join(_segments(document.text, extent, marks, arguments))
        return f'<span class="{" ".join(classes)}">{text}</span>'

    def _opening_tag(
        self, document: Document, relation: Relation, number: int, is_first: bool
    ) -> str:
        classes = [f"c{number}", *self._sense_classes(relation)]
        classes += ["unsure"] * _is_doubtful(relation.probability)
        classes += ["doubtful"] * _is_doubtful(relation.sense_probability)
        attributes = {"class": " ".join(classes), "title": _details(document, relation)}
        attributes["tabindex"] = "0" if is_first else "-1"
        if is_first:
            attributes["data-first"] = ""
        if is_first and relation.senses:
            attributes["data-senses"] = " + ".join(map(_short, relation.senses))
        written = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
        return f"<mark {written}>"

    def _sense_classes(self, relation: Relation) -> list[str]:
        above = dict.fromkeys(node for sense in relation.senses for node in prefixes(sense))
        return [self._classes[node] for node in above if node in self._classes]


def _title(sources: Sequence[PathName]) -> str:
    if len(sources) == 1:
        return f"Connectives in {Path(source_name(sources[0])).name}"
    return f"Connectives in {len(sources):,} files"


def _heading(document: Document) -> str:
    about = " · ".join(f"{name}: {value}" for name, value in document.attributes.items())
    return f"<h2>{escape(document.name)}</h2>\n" + f"<p>{escape(about)}</p>\n" * bool(about)


def _argument_rules(number: int) -> str:
    """Within a passage the pointer wins over the focus, so that two connectives never blend."""
    focused = f":has(.c{number}:focus):not(:has(mark:hover))"
    chosen = f".passage:is(:has(.c{number}:hover), {focused})"
    return (
        f"{chosen} .a{number} {{ background: var(--arg1); text-decoration-line: underline; "
        "text-decoration-style: dotted; }\n"
        f"{chosen} .b{number} {{ background: var(--arg2); text-decoration-line: underline; }}\n"
    )


def _filter_rules(name: str) -> str:
    chosen = f"nav:has([value={name}]:checked) ~ div"
    return (
        f"{chosen} > .{name} {{ display: block !important; }}\n"
        f"{chosen} mark:not(.{name}) {{ all: unset; --label: none; pointer-events: none; }}\n"
    )


def _passages(document: Document) -> list[tuple[Span, list[Relation]]]:
    """Each passage's characters and relations. It is a sentence, or those that relations join."""
    continued: set[int] = set()  # the sentences that belong to the one before
    for relation in document.relations:
        tokens = (*relation.connective, *relation.arg1, *relation.arg2)
        first, last = document.sentence_of(min(tokens)), document.sentence_of(max(tokens))
        continued.update(range(first + 1, last + 1))
    starts, passage_of = [0], []
    for sentence, token in enumerate(document.sentence_starts):
        if sentence and sentence not in continued:
            starts.append(document.spans[token][0])
        passage_of.append(len(starts) - 1)
    relations: list[list[Relation]] = [[] for _ in starts]
    for relation in document.relations:
        relations[passage_of[document.sentence_of(relation.connective[0])]].append(relation)
    return list(zip(pairwise([*starts, len(document.text)]), relations, strict=True))


def _segments(
    text: str, extent: Span, marks: Mapping[Span, str], arguments: Mapping[Span, list[str]]
) -> Iterator[str]:
    """The text, split wherever a connective or an argument begins or ends."""
    edges = {edge for span in (*marks, *arguments) for edge in span}
    edges -= {inner for start, end in marks for inner in range(start + 1, end)}
    for start, end in pairwise(sorted(edges.union(extent))):
        segment = escape(text[start:end])
        if tag := next((t for (a, b), t in marks.items() if a < end and start < b), None):
            segment = f"{tag}{segment}</mark>"
        names = [n for (a, b), own in arguments.items() if a <= start and end <= b for n in own]
        yield f'<span class="{" ".join(names)}">{segment}</span>' if names else segment


def _details(document: Document, relation: Relation) -> str:
    def line(name: str, probability: float | None) -> str:
        return name if probability is None else f"{name}: {probability:.2f}"

    sets = relation.ranked or [(relation.senses, relation.sense_probability)]
    lines = [line(" + ".join(senses), probability) for senses, probability in sets if senses]
    return "\n".join([line(document.quote(relation.connective), relation.probability), *lines])


def _is_doubtful(probability: float | None) -> bool:
    return probability is not None and probability < _SURE


def _short(sense: str) -> str:
    """The last step that is a word: Precedence, Reason, or Concession for its Arg2-as-denier."""
    steps = sense.split(".")
    return next((step for step in reversed(steps) if not _DIRECTION.match(step)), sense)
