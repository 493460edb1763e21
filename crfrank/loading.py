"""Reading a model file of any kind."""

from importlib import import_module
from typing import Any

from crfrank.models.archive import reading_model
from crfrank.runtime.files import PathName
from crfrank.runtime.state import expect

# Each class has `from_state`. Only the one that a file names is imported.
_CLASSES = {
    "connectives": ("crfrank.discourse.tagger", "ConnectiveTagger"),
    "crf": ("crfrank.models.crf", "CRFRanker"),
    "greedy": ("crfrank.models.greedy", "GreedyRanker"),
    "one-vs-all": ("crfrank.models.one_vs_all", "OneVsAll"),
    "most-frequent": ("crfrank.models.baselines", "MostFrequentSet"),
    "random": ("crfrank.models.baselines", "RandomSet"),
}


def load(path: PathName) -> Any:
    """The model that `save` wrote. Loading runs no code from the file."""
    with reading_model(path) as (kind, state):
        expect(kind in _CLASSES, f"kind {kind!r}")
        module, name = _CLASSES[kind]
        return getattr(import_module(module), name).from_state(state)
