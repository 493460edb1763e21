"""From the state of a ranker in model format 2 to format 3."""

import numpy as np
import scipy

from crfrank.features.text.strings import Strings
from crfrank.runtime.state import State, checked_array, expect


def ranker(kind: str, state: State) -> State:
    """One step for each change to what a ranker of this kind saves."""
    model = dict(state["model"])
    if "scorer" in model:
        model["scorer"] = _scorer(model["scorer"])
    if "l2" in model:
        model["adaptivity"] = 1.0
    if kind == "crf":
        tuned = model["tuned"] or {"l1": state["parameters"]["l1"], "temperature": 1.0}
        model |= {"l1": tuned["l1"], "temperature": tuned["temperature"]}
    if cutoff := model.pop("cutoff", None):
        threshold = float(scipy.special.expit(cutoff["threshold"]))
        shared = {"values": threshold, "fewest": cutoff["fewest"], "most": cutoff["most"]}
        model["cuts"] = model.get("cuts") or shared
        if kind == "one-vs-all":
            model |= {"threshold": threshold, "single": cutoff["fewest"] == cutoff["most"] == 1}
    return {**state, "model": model, "schema": _schema(state["schema"])}


def _schema(state: State) -> State:
    """A second column `tags` was called `tags#2`. Columns of one name are now read as one."""
    roles = dict(state.get("roles", {}))
    for name, role in list(roles.items()):
        first, _, number = name.rpartition("#")
        if number.isdecimal() and role == roles.get(first) and role in ("labels", "ignored"):
            del roles[name]
    return {**state, "roles": roles}


def vectoriser(state: State) -> State:
    kept = {key: part for key, part in state.items() if key != "joint_factor"}
    no_outliers = {"columns": np.empty(0, np.int64), "signs": np.empty(0), "fences": np.empty(0)}
    kept["columns"] = state["columns"] | {"outliers": no_outliers}
    return kept | {"text": state["text"] and _terms(state["text"]), "names": None}


def _terms(state: State) -> State:
    """A stem was a word's first four letters: with the space before them, an n-gram of five."""
    _, *stems = Strings.from_lines(checked_array(state, "stems", np.uint8, (None,))).to_list()
    return {
        **{key: part for key, part in state.items() if key != "stems"},
        "ngrams": Strings.of([f" {stem}" for stem in stems]).to_lines(),
        "unknown_idf": 0.0,
        "settings": {"ngram_lengths": [5], "all_marks": False, "by_word": False, "codes_too": True},
    }


def _scorer(state: State) -> State:
    """Rows with both columns and terms were multiplied by a factor, which the weights now hold."""
    features, weights = state["vectoriser"], state["weights"]
    factor, lengths = float(features["joint_factor"]), weights["lengths"]
    expect(0 < factor <= 1, "factor")
    if factor < 1 and features["text"] and len(features["columns"]["positions"]):
        singles = len(features["columns"]["positions"]) + len(features["text"]["idf"])
        factors = np.full(len(lengths), factor, np.float32)
        factors[singles:] = factor**2 if features["pairs"] else 1  # the others are an encoder's
        of_full_rows = factors[weights["full"]].repeat(len(state["intercepts"]))
        values = weights["values"] * np.append(of_full_rows, factors.repeat(lengths))
        weights = weights | {"values": values}
    return {**state, "vectoriser": vectoriser(features), "weights": weights, "matches": None}
