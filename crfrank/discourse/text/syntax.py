"""The kind of syntax that a model was trained on, and whether a document has the same."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

from crfrank.discourse.text.document import Document, bare
from crfrank.runtime.state import State, checked_strings, expect

_LAYERS = {"tags": "tags", "upos": "universal tags", "deprels": "dependency labels"}
# A few unknown labels are rare ones of the same scheme; more are a sign of another scheme.
_UNKNOWN_SHARE, _UNKNOWN_SLACK = 0.15, 2


@dataclass(frozen=True)
class Syntax:
    language: str | None = None
    parser: str | None = None  # None for a corpus's own annotation, and for bare tokens
    trees: bool = False  # whether the constituents are annotated
    labels: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by field of a Document

    @classmethod
    def of(cls, documents: Sequence[Document]) -> Self:
        documents = [document for document in documents if document.words]
        labels = {
            layer: frozenset(map(_main_type, used))
            for layer in _LAYERS
            if (used := set(chain.from_iterable(getattr(d, layer) for d in documents)))
        }
        languages, parsers = {d.language for d in documents}, {d.parser for d in documents}
        return cls(
            languages.pop() if len(languages) == 1 else None,
            parsers.pop() if len(parsers) == 1 else None,
            any(document.trees for document in documents),
            labels,
        )

    @property
    def is_bare(self) -> bool:
        return not self.labels

    @property
    def is_reproducible(self) -> bool:
        """Whether raw text can be given this syntax."""
        return self.is_bare or self.parser is not None

    def is_present_in(self, document: Document) -> bool:
        has_layers = all(getattr(document, layer) for layer in self.labels)
        return has_layers and (bool(document.trees) or not self.trees)

    def restricted(self, document: Document) -> Document:
        """The document without the layers that training lacked, so that features match."""
        if self.is_bare:
            return bare(document)
        unwanted = [layer for layer in _LAYERS if layer not in self.labels]
        unwanted += ["heads"] * ("deprels" in unwanted) + ["trees"] * (not self.trees)
        emptied: dict[str, Any] = dict.fromkeys(unwanted, ())
        return replace(document, **emptied)

    def mismatch(self, document: Document) -> str | None:
        """Why the document's labels are of another scheme, if they are."""
        if self.parser and document.parser == self.parser:
            return None
        for layer, known in self.labels.items():
            counts = Counter(getattr(document, layer)).most_common()
            unknown = {label: count for label, count in counts if _main_type(label) not in known}
            if (total := sum(unknown.values())) > _UNKNOWN_SHARE * len(document) + _UNKNOWN_SLACK:
                examples = ", ".join(label[:20] or "_" for label in list(unknown)[:4])
                return (
                    f"{total / len(document):.0%} of its {_LAYERS[layer]} ({examples}) are unknown "
                    f"to the model, whose own come from {self.parser or 'its training corpus'}"
                )
        return None

    def to_state(self) -> State:
        return vars(self) | {"labels": {layer: sorted(used) for layer, used in self.labels.items()}}

    @classmethod
    def from_state(cls, state: State) -> Self:
        language, parser, saved = state["language"], state["parser"], state["labels"]
        expect(all(isinstance(name, str | None) for name in (language, parser)), "parser")
        expect(set(saved) <= set(_LAYERS), "layers of syntax")
        labels = {layer: frozenset(checked_strings(saved, layer)) for layer in saved}
        return cls(language, parser, bool(state["trees"]), labels)


def _main_type(label: str) -> str:
    """Treebanks of one scheme differ in their subtypes, such as obl:tmod."""
    return label.partition(":")[0] or label
