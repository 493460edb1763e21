"""From the state in an older model file to the current one, a format at a time."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from crfrank.models.saving import format_1, format_2
from crfrank.runtime.state import State

# Given a model's kind and its state in one format, the state in the next.
Migration = Callable[[str, State], State]

TAGGER_KIND = "connectives"
# A tagger does not mark the rankers inside it, so they are recognised by their keys.
_RANKER_KEYS = {"parameters", "input", "labels", "separator", "declared", "metadata", "model"}
_VECTORISER_KEYS = {"columns", "text", "vectors", "pairs"}


def _with_migrated_rankers(steps: ModuleType, kind: str, state: State) -> State:
    """The rest of a tagger is untouched."""

    def nested(value: Any) -> Any:
        if isinstance(value, list):
            # Any other list holds names or numbers, and a tagger has a million of those.
            return (
                list(map(nested, value)) if value and isinstance(value[-1], dict | list) else value
            )
        if not isinstance(value, dict):
            return value
        if value.keys() >= _RANKER_KEYS:
            return steps.ranker("crf", value)
        if value.keys() >= _VECTORISER_KEYS:  # a random forest has its own
            return steps.vectoriser(value)
        return {key: nested(item) for key, item in value.items()}

    return nested(state) if kind == TAGGER_KIND else steps.ranker(kind, state)


from_format_1: Migration = partial(_with_migrated_rankers, format_1)
from_format_2: Migration = partial(_with_migrated_rankers, format_2)
MIGRATIONS = (from_format_1, from_format_2)
