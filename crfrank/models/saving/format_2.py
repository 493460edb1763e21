"""From the state of a ranker in model format 2 to format 3."""

import numpy as np
from scipy import special

from crfrank.runtime.state import State, expect


def ranker(kind: str, state: State) -> State:
    """One step for each change to what a ranker of this kind saves."""
    model = dict(state["model"])
    if "scorer" in model:
        model["scorer"] = _scorer(model["scorer"])
    if cutoff := model.pop("cutoff", None):
        threshold = float(special.expit(cutoff["threshold"]))
        shared = {"values": threshold, "fewest": cutoff["fewest"], "most": cutoff["most"]}
        model["cuts"] = model.get("cuts") or shared
        if kind == "one-vs-all":
            model |= {"threshold": threshold, "single": cutoff["fewest"] == cutoff["most"] == 1}
    return {**state, "model": model}


def vectoriser(state: State) -> State:
    return {key: part for key, part in state.items() if key != "joint_factor"}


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
    return {**state, "vectoriser": vectoriser(features), "weights": weights}
