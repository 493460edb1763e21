"""From the state of a tagger in an older model format to the current one."""

from crfrank.models.saving import migration
from crfrank.models.saving.migration import TAGGER_KIND
from crfrank.runtime.state import State


def from_format_1(kind: str, state: State) -> State:
    """The state of any model file, migrated."""
    state = migration.from_format_1(kind, state)
    if kind != TAGGER_KIND:
        return state
    return {**state, "pipelines": list(map(_pipeline, state["pipelines"]))}


def from_format_2(kind: str, state: State) -> State:
    return migration.from_format_2(kind, state)


MIGRATIONS = (from_format_1, from_format_2)


def _pipeline(state: State) -> State:
    """One step for each change to what a pipeline saves."""
    kind, identifier = state["identifier"]
    if kind in ("candidates", "joint"):
        identifier = {**identifier, "vectors": _vectors(identifier["vectors"])}
    if kind == "joint":
        identifier = {**identifier, "senses": _sense_model(identifier["senses"])}
    senses = state["senses"] and _sense_model(state["senses"])
    return {**state, "identifier": [kind, identifier], "senses": senses, "arguments": None}


def _sense_model(state: State) -> State:
    """One step for each change to what a sense model saves."""
    return {
        **state,
        "basic_rules": True,
        "vectors": _vectors(state["vectors"]),
        "conventions": {"forms": [], "corpora": []},
    }


def _vectors(state: State | None) -> State | None:
    """The encoder read whole passages, for every connective."""
    return state and {**state, "reach": None, "forms": []}
