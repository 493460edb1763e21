"""Reading a model file of any kind."""

from typing import Any

import crfrank
from crfrank.discourse.migration import from_format_1
from crfrank.models.archive import reading_model
from crfrank.runtime.files import PathName
from crfrank.runtime.state import expect

# Each class has `from_state`. Only the one that a file names is imported.
_CLASSES = {
    "connectives": "ConnectiveTagger",
    "crf": "CRFRanker",
    "greedy": "GreedyRanker",
    "one-vs-all": "OneVsAll",
    "most-frequent": "MostFrequentSet",
    "random": "RandomSet",
}


def load(path: PathName, *, encoder: str | None = None) -> Any:
    """The model that `save` wrote. Loading runs no code from the file.

    `encoder` names another copy of the encoder that the model was trained with.
    """
    with reading_model(path, from_format_1, encoder) as (kind, state):
        expect(kind in _CLASSES, f"kind {kind!r}")
        return getattr(crfrank, _CLASSES[kind]).from_state(state)
