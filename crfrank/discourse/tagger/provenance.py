"""What a tagger was made from, so that a table can say which model it rests on."""

import json
from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crfrank.discourse.text.document import WRITTEN, Document
from crfrank.discourse.text.parsing import Parser
from crfrank.discourse.text.tokenising import letters
from crfrank.runtime.state import State, checked_strings


class Training(NamedTuple):
    """Models from before format 3 have no record of it."""

    corpora: Sequence[str] = ()
    sentences: frozenset[str] = frozenset()  # the `sentence_key` of each row of a spreadsheet

    @classmethod
    def of(cls, documents: Sequence[Document]) -> "Training":
        corpora = dict.fromkeys(filter(None, map(_corpus_of, documents)))
        rows = (d for d in documents if not d.exhaustive and d.source != WRITTEN)
        sentences = (document.text.rpartition("\n\n")[2] for document in rows)
        return cls(list(corpora), frozenset(map(sentence_key, sentences)))

    def to_state(self) -> State:
        return {"corpora": list(self.corpora), "sentences": sorted(self.sentences)}

    @classmethod
    def from_state(cls, state: State) -> "Training":
        corpora, sentences = (checked_strings(state, name) for name in cls._fields)
        return cls(corpora, frozenset(sentences))


class Provenance(NamedTuple):
    version: str  # of crfrank
    fingerprint: str  # the same for the same weights and settings, wherever they are kept
    corpora: Sequence[str]
    parser: str | None  # for raw text, with its version
    threshold: float | None = None

    @property
    def facts(self) -> dict[str, str]:
        facts = {"crfrank": self.version, "model": self.fingerprint}
        facts["trained on"] = ", ".join(self.corpora) or "corpora that it does not record"
        facts["parser"] = self.parser or "none"
        return facts | ({} if self.threshold is None else {"threshold": f"{self.threshold:g}"})

    def __str__(self) -> str:
        return "; ".join(f"{name} {value}" for name, value in self.facts.items())


def own_version() -> str:
    return version("crfrank")


def describe_parser(parser: Parser | None) -> str | None:
    """A folder is named without its place on this machine, and with the version that it states."""
    if parser is None:
        return None
    about = Path(parser.name) / "meta.json"
    if about.is_file():
        return f"{about.parent.name} {json.loads(about.read_bytes()).get('version', '')}".strip()
    return f"{parser.name} {parser.version or ''}".strip()


def fingerprint(state: Any) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        return [value.shape, value.dtype.str, sha256(np.ascontiguousarray(value).data).hexdigest()]

    def undated(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        return {key: undated(value) for key, value in part.items() if key != "provenance"}

    return sha256(json.dumps(undated(state), default=plain, sort_keys=True).encode()).hexdigest()[
        :16
    ]


def sentence_key(sentence: str) -> str:
    """Equal for a sentence that has been through a spreadsheet program. It does not reveal it."""
    return sha256(letters(sentence).encode(errors="replace")).hexdigest()[:12]


def _corpus_of(document: Document) -> str | None:
    name = document.attributes.get("corpus") or document.source
    sample = document.attributes.get("sample")
    return f"{name} (sample {sample})" if name and sample else name
