"""The encoders within a model's state, wherever they lie."""

from collections.abc import Iterator
from typing import Any

from crfrank.encoder.identity import has_fingerprint
from crfrank.encoder.source import locate
from crfrank.encoder.vectors import OTHER_ENCODER, SAVED_KEYS
from crfrank.errors import InputError
from crfrank.runtime.state import State


def name_copy(state: State, name: str) -> None:
    """Make a model's state refer to this copy of its encoder."""
    if not (saved := list(_encoders(state))):
        raise InputError("this model was trained without an encoder, so it takes no `encoder=`")
    source = locate(name)
    same = [encoder for encoder in saved if has_fingerprint(source, str(encoder["fingerprint"]))]
    if not same:
        raise InputError(f"{OTHER_ENCODER}, which is {saved[0]['name']}", name)
    for encoder in same:
        encoder["name"] = source.name


def without_repeated_changes(state: State) -> State:
    """Where encoders share their changed tensors, all but the first get its number instead."""
    firsts: dict[tuple[int, ...], int] = {}
    for number, encoder in enumerate(_encoders(state)):
        tensors = tuple(map(id, encoder.get("changes", {}).values()))
        if tensors and firsts.setdefault(tensors, number) != number:
            encoder["changes"] = firsts[tensors]
    return state


def with_repeated_changes(state: State) -> State:
    """The inverse of `without_repeated_changes`."""
    saved = list(_encoders(state))
    for encoder in saved:
        if isinstance(encoder.get("changes"), int):
            encoder["changes"] = saved[encoder["changes"]]["changes"]
    return state


def _encoders(state: Any) -> Iterator[dict[str, Any]]:
    if isinstance(state, dict) and state.keys() - {"changes"} == set(SAVED_KEYS):
        yield state
    elif isinstance(state, dict):
        for part in state.values():
            yield from _encoders(part)
    # Any other list holds names or numbers, and a tagger has a million of those.
    elif isinstance(state, list) and state and isinstance(state[-1], dict):
        for part in state:
            yield from _encoders(part)
