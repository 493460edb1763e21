"""From the state of a ranker in model format 1 to the current one."""

from typing import Any

from crfrank.runtime.state import State

# Format 1 does not mark the rankers inside a tagger, so they are recognised by their keys.
_RANKER_KEYS = {"parameters", "input", "labels", "separator", "declared", "metadata", "model"}
_READING_KEYS = {"format", "roles", "labels", "categories", "keep_case"}


def from_format_1(kind: str, state: State) -> State:
    """A model file's state with every ranker in it migrated. The rest of a tagger is untouched."""
    return _with_nested_rankers(state) if kind == "connectives" else _ranker(kind, state)


def _with_nested_rankers(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_with_nested_rankers, value))
    if not isinstance(value, dict):
        return value
    if value.keys() >= _RANKER_KEYS:
        return _ranker("crf", value)
    return {key: _with_nested_rankers(item) for key, item in value.items()}


def _ranker(kind: str, state: State) -> State:
    """One step for each change to what a ranker of this kind saves."""
    return _with_reading_record(state)


def _with_reading_record(state: State) -> State:
    """`crfrank train` kept the record, and whether labels were primary, in the user's metadata."""
    metadata, reading = state["metadata"], {}
    match metadata:
        case {"reading": dict(found), "primary": bool(primary), **users} if (
            found.keys() >= _READING_KEYS
        ):
            metadata, reading = users, found | {"primary": primary}
    return {**state, "metadata": metadata, "reading": reading}
