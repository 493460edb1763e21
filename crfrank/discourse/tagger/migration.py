"""From the state of a tagger in an older model format to the current one."""

from crfrank.models.saving import migration
from crfrank.models.saving.migration import TAGGER_KIND
from crfrank.runtime.state import State


def from_format_1(kind: str, state: State) -> State:
    """The state of any model file, migrated."""
    state = migration.from_format_1(kind, state)
    if kind != TAGGER_KIND:
        return state
    return {**state, "pipelines": list(map(_pipeline_from_1, state["pipelines"]))}


def from_format_2(kind: str, state: State) -> State:
    state = migration.from_format_2(kind, state)
    if kind != TAGGER_KIND:
        return state
    unrecorded: State = {"training": {"corpora": [], "sentences": []}, "fingerprint": None}
    return {**state, **unrecorded, "pipelines": list(map(_pipeline_from_2, state["pipelines"]))}


MIGRATIONS = (from_format_1, from_format_2)


def _pipeline_from_1(state: State) -> State:
    """One step for each change to what a pipeline saves."""
    kind, identifier = state["identifier"]
    if kind in ("candidates", "joint"):
        identifier = {**identifier, "vectors": _vectors_from_1(identifier["vectors"])}
    if kind == "joint":
        identifier = {**identifier, "senses": _senses_from_1(identifier["senses"])}
    senses = state["senses"] and _senses_from_1(state["senses"])
    return {**state, "identifier": [kind, identifier], "senses": senses, "arguments": None}


def _senses_from_1(state: State) -> State:
    """One step for each change to what a sense model saves."""
    return {
        **state,
        "basic_rules": True,
        "vectors": _vectors_from_1(state["vectors"]),
        "conventions": {"forms": [], "corpora": []},
    }


def _vectors_from_1(state: State | None) -> State | None:
    """The encoder read whole passages, for every connective."""
    return state and {**state, "reach": None, "forms": []}


def _pipeline_from_2(state: State) -> State:
    kind, identifier = state["identifier"]
    if kind in ("candidates", "joint"):
        identifier = {**identifier, "skipped": identifier["hopeless"], "longest_first": False}
    if "vectors" in identifier:
        identifier = {**identifier, "vectors": _vectors_from_2(identifier["vectors"])}
    if kind == "joint":
        identifier = {**identifier, "senses": _senses_from_2(identifier["senses"])}
    senses = state["senses"] and _senses_from_2(state["senses"])
    arguments = state["arguments"] and {**state["arguments"], "follows_senses": False}
    return {**state, "identifier": [kind, identifier], "senses": senses, "arguments": arguments}


def _senses_from_2(state: State) -> State:
    return {**state, "directions": {}, "vectors": _vectors_from_2(state["vectors"])}


def _vectors_from_2(state: State | None) -> State | None:
    return state and {**state, "from_arg1": False}
