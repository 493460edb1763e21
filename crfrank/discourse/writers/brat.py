"""brat's stand-off format: each text beside its annotations, and the configuration to edit them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from urllib.parse import quote

from crfrank.discourse.corpus.readers.brat import CONNECTIVE, SENSE
from crfrank.discourse.lexicon.taxonomies import TAXONOMIES, nodes
from crfrank.discourse.text.document import Document, Relation, Tokens
from crfrank.discourse.writers.folders import filling_folder
from crfrank.runtime.files import PathName

_ARGUMENT = "Argument"
_FEWEST_SENSE_FIELDS = 3
# An annotation is one line, so a span has a fragment for each of its own lines.
_FRAGMENT = re.compile(r"\S(?:[^\t-\r\x1c-\x1e\x85\u2028\u2029]*\S)?")
_CONFIGURATION = f"""[entities]
{CONNECTIVE}
{_ARGUMENT}

[relations]
Arg1\tArg1:{CONNECTIVE}, Arg2:{_ARGUMENT}
Arg2\tArg1:{CONNECTIVE}, Arg2:{_ARGUMENT}
<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>

[events]

[attributes]
"""


def write_brat(
    documents: Iterable[Document], output: PathName | None, senses: Sequence[str] = ()
) -> None:
    """`senses` are the model's. Annotators may choose any of their taxonomy, if it is built in."""
    fields = _FEWEST_SENSE_FIELDS
    with filling_folder(output) as folder:
        for document in documents:
            stem = folder.stem_for(document)
            folder.write(f"{stem}.txt", document.text)
            folder.write(f"{stem}.ann", "".join(_annotations(document)))
            fields = max([fields, *(len(relation.senses) for relation in document.relations)])
        whole = (own for own in TAXONOMIES.values() if senses and set(senses) <= set(nodes(own)))
        values = "|".join(map(_value, sorted({*senses, *next(whole, ())})))
        lines = [f"{_field(n)}\tArg:{CONNECTIVE}, Value:{values}\n" for n in range(fields)]
        folder.write("annotation.conf", _CONFIGURATION + "".join(lines if senses else ()))


def _annotations(document: Document) -> Iterator[str]:
    numbers = {kind: count(1) for kind in "TAR#"}

    def new_id(kind: str) -> str:
        return f"{kind}{next(numbers[kind])}"

    for relation in document.relations:
        connective = new_id("T")
        yield f"{connective}\t{CONNECTIVE} {_text_bound(document, relation.connective)}\n"
        for place, sense in enumerate(relation.senses):
            yield f"{new_id('A')}\t{_field(place)} {connective} {_value(sense)}\n"
        for role, tokens in (("Arg1", relation.arg1), ("Arg2", relation.arg2)):
            if tokens:
                argument = new_id("T")
                yield f"{argument}\t{_ARGUMENT} {_text_bound(document, tokens)}\n"
                yield f"{new_id('R')}\t{role} Arg1:{connective} Arg2:{argument}\n"
        if note := _note(relation):
            yield f"{new_id('#')}\tAnnotatorNotes {connective}\t{note}\n"


def _text_bound(document: Document, tokens: Tokens) -> str:
    spans = document.character_spans(tokens)
    fragments = [found for span in spans for found in _FRAGMENT.finditer(document.text, *span)]
    offsets = ";".join(f"{found.start()} {found.end()}" for found in fragments)
    return f"{offsets}\t{' '.join(found[0] for found in fragments)}"


def _note(relation: Relation) -> str:
    known = {"connective": relation.probability, "senses": relation.sense_probability}
    return ", ".join(f"P({name}) = {p:.2f}" for name, p in known.items() if p is not None)


def _field(place: int) -> str:
    return f"{SENSE}{place + 1}" if place else SENSE


def _value(sense: str) -> str:
    return re.sub(r"[\s|,:%<>\x00-\x1f\x7f-\x9f]", lambda found: quote(found[0]), sense)
