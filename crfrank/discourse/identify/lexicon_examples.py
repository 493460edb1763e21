"""A lexicon's example sentences as training data for connectives of several words.

The corpora have few of those, so without the examples "podczas gdy" tends to become two.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from crfrank.discourse.identify.candidates import Matcher
from crfrank.discourse.lexicon import read_examples, read_lexicon
from crfrank.discourse.text.document import Document, Relation, Tokens
from crfrank.discourse.text.tokenising import atoms, tokenise
from crfrank.runtime.files import PathName

_MOST_TOKENS = 50  # of an example


def examples_document(source: PathName, language: str) -> Document:
    """An example for each entry of several words, or with a suffix. It has no senses.

    The lexicon's other forms may be connectives too. All remaining words are rejected.
    """
    texts, relations, offset = [], [], 0
    for forms, examples in read_examples(source):
        longer = [form for form in forms if len(atoms(form)) > 1]
        if found := next(_with_one_occurrence(longer, examples), None):
            example, tokens = found
            texts.append(example.text)
            relations.append(Relation(tuple(offset + token for token in tokens)))
            offset += len(example)
    document = tokenise(f"examples in {language}", "\n\n".join(texts), language)
    listed = set().union(*Matcher(read_lexicon(source).entries)(document))
    rejected = [(token,) for token in range(len(document)) if token not in listed]
    return replace(document, relations=relations, rejected=rejected, exhaustive=False)


def _with_one_occurrence(
    forms: Sequence[str], examples: Sequence[str]
) -> Iterator[tuple[Document, Tokens]]:
    matcher = Matcher(forms)
    for text in examples if forms else ():
        example = tokenise("example", " ".join(text.split()))
        found = matcher(example)
        longest = [own for own in found if not any(set(own) < set(other) for other in found)]
        if len(longest) == 1 and len(example) <= _MOST_TOKENS:
            yield example, longest[0]
