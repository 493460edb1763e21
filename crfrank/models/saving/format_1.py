"""From the state of a ranker in model format 1 to format 2."""

import numpy as np

from crfrank.features.matrices import LARGEST_INPUT
from crfrank.features.text.strings import Strings
from crfrank.learn.weights import Weights
from crfrank.runtime.state import State, checked_array, checked_strings, expect

_READING_KEYS = {"format", "roles", "labels", "categories", "keep_case"}


def ranker(kind: str, state: State) -> State:
    """One step for each change to what a ranker of this kind saves."""
    state = {**_with_schema(state), "ancestors": []}
    if kind == "crf":
        added: State = {"varied": False, "tuned": _tuned(state), "never": [], "requires": []}
        state = {**state, "model": {**state["model"], **added}}
    if kind == "one-vs-all":
        state = {**state, "parameters": state["parameters"] | {"adaptive": False}}
        state = {**state, "model": state["model"] | {"cuts": None}}
    if "scorer" in state["model"]:
        state = {**state, "model": state["model"] | {"scorer": _scorer(state["model"]["scorer"])}}
    return state


def _tuned(state: State) -> State | None:
    """What tuning chose was a list, without `l1` and cuts."""
    if not (values := state["model"]["tuned"]):
        return None
    named = dict(zip(("l2", "bias", "decode", "temperature"), values, strict=True))
    return named | {"l1": state["parameters"]["l1"], "cuts": None}


def _scorer(state: State) -> State:
    """Weights were a dense matrix."""
    weights = Weights.from_dense(state["weights"]).to_state()
    return {**state, "vectoriser": vectoriser(state["vectoriser"]), "weights": weights}


def vectoriser(state: State) -> State:
    """There was no kernel, values had no bounds, and columns and text shared a length of 1."""
    scaling = state["columns"]["scaling"]
    bounds = np.tile([-LARGEST_INPUT, LARGEST_INPUT], (len(scaling["factors"]), 1))
    return {
        **state,
        "columns": state["columns"] | {"scaling": scaling | {"bounds": bounds}},
        "text": state["text"] and _terms(state["text"]),
        "kernel": None,
        "joint_factor": 0.5**0.5 if scaling["normalise"] else 1.0,
    }


def _with_schema(state: State) -> State:
    """`crfrank train` kept a record in the user's metadata."""
    metadata, reading = state["metadata"], {}
    match metadata:
        case {"reading": dict(found), "primary": bool(primary), **users} if (
            found.keys() >= _READING_KEYS
        ):
            metadata, reading = users, found | {"primary": primary}
    schema = _frame_schema(state) if state["input"]["columns"] else reading
    return {**state, "metadata": metadata, "schema": schema}


def _frame_schema(state: State) -> State:
    """The roles of a frame's columns show in the names of the features."""
    columns, scorer = state["input"]["columns"], state["model"].get("scorer")
    names = (scorer and scorer["vectoriser"]["columns"]["names"]) or []
    roles, categories = dict.fromkeys(columns, "ignored"), []
    for name in names:
        # A number is `column`, a category `column=value`, and an item of a list `column:item`.
        ends = [len(name), *(at for at, mark in enumerate(name) if mark in "=:")]
        end = max(end for end in ends if name[:end] in roles)
        roles[name[:end]] = "categorical" if name[end : end + 1] == "=" else "numeric"
        categories += [name] if roles[name[:end]] == "categorical" else []
    roles |= dict.fromkeys(state["input"]["text_columns"], "text")
    return {"format": "frame", "roles": roles, "categories": categories}


def _terms(state: State) -> State:
    """A text's words and stems were one list, and a bigram was `first << 32 | second`."""
    edge, *unigrams = checked_strings(state, "unigrams")
    stems = [term[:-1] for term in unigrams if len(term) > 1 and term.endswith("*")]
    words = ["", *unigrams[: len(unigrams) - len(stems)]]
    codes = checked_array(state, "bigrams", np.int64, (None,), below=len(words) << 32)
    bigrams = np.column_stack(np.divmod(codes, 2**32))
    expect(edge == "<>" and (bigrams < len(words)).all(), "terms")
    idf = checked_array(state, "idf", np.float64, (None,), below=1000)
    levels, places = np.unique(idf.astype(np.float32), return_inverse=True)
    return {
        "words": Strings.of(words).to_lines(),
        "stems": Strings.of(["", *stems]).to_lines(),
        "bigrams": bigrams.astype(np.min_scalar_type(len(words))),
        "idf_levels": levels,
        "idf": places.astype(np.min_scalar_type(len(levels))),
    }
