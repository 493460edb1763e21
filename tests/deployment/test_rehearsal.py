"""After a rehearsal, no kernel gains a signature. Each check needs a process of its own."""

import multiprocessing
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import crfrank
from crfrank.deployment import rehearsal
from crfrank.experiments.validation import evaluate_model
from crfrank.runtime.kernel_cache import KernelCache

ROWS = 700
RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.poisson(0.3, (ROWS, 30)) * RANDOM.random((ROWS, 30))
SETS = [sorted({f"c{row % 4}.x{row % 9}", f"c{row % 7}.y"}) for row in range(ROWS)]
TAGS = [[f"t{row}", f"t{row // 2 + ROWS}"] for row in range(ROWS)]
TEXTS = [f"Über {own[0]} and {'ΟΔΟΣ naïve'[: row % 11]} w{row}" for row, own in enumerate(SETS)]
MODELS = {
    "texts": (crfrank.CRFRanker(), TEXTS, SETS),
    "many tags": (crfrank.CRFRanker(max_iter=5), TEXTS, TAGS),
    "numbers": (crfrank.CRFRanker(tune="macro_f1", kernel="rbf"), NUMBERS, SETS),
    "pairs": (crfrank.CRFRanker(degree=2), NUMBERS, SETS),
    "greedy": (crfrank.GreedyRanker(C=1), [{f"f{row % 9}": 1} for row in range(ROWS)], SETS),
}


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def signatures():
    """By kernel, for the modules that are loaded."""
    return {
        f"{name}.{value.__name__}": len(value.signatures)
        for name, module in list(sys.modules.items())
        if name.startswith("crfrank.")
        for value in vars(module).values()
        if isinstance(getattr(value, "_cache", None), KernelCache) and value.__module__ == name
    }


def grown_since(before):
    return [name for name, count in signatures().items() if count > before.get(name, 0)]


def forms_of(X):
    if not isinstance(X, np.ndarray):
        return [X, X[:1], *([["", "新しい 😀"], np.array(X)] if X is TEXTS else [])]
    frozen = X.copy()
    frozen.flags.writeable = False
    wide = sparse.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    return [X[:1], frozen, X.astype("f4"), X > 0, X.astype(int), X * 1e30, X.T.copy().T, wide]


def ask_everything(model, X, y):
    for rows in forms_of(X):
        model.predict(rows)
        model.predict_rows(rows, top=2)
        model.known_share(rows)
        for known in (None, {y[0][0]: True}, {y[1][0]: False}) if model.kind == "crf" else ():
            few = rows[:40]
            for method in (model.predict, model.predict_proba, model.rank, model.top_labels):
                method(few, known=known)
            model.explain(few, known=known)
    evaluate_model(
        model, crfrank.Dataset("rows", model._instances(X), range(ROWS), labels=list(map(tuple, y)))
    )


def compiled_by_requests(name, path):
    warnings.simplefilter("ignore")
    rehearsal.main(path)
    before = signatures()
    ask_everything(crfrank.load_for_prediction(path), *MODELS[name][1:])
    return grown_since(before)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_no_request_compiles_after_the_models_rehearsal(name, tmp_path):
    model, X, y = MODELS[name]
    model.fit(X, y).save(tmp_path / "model")
    assert in_new_process(compiled_by_requests, name, tmp_path / "model") == []


def left_out_of_everything():
    rehearsal.main()
    package = Path(crfrank.__file__).parent
    sources = {file: file.read_text("utf-8") for file in package.rglob("*.py")}
    for file in (file for file, source in sources.items() if "\n@kernel" in source):
        import_module(".".join(file.relative_to(package.parent).with_suffix("").parts))
    before = signatures()
    assert len(before) == sum(source.count("\n@kernel") for source in sources.values())
    for model, X, y in MODELS.values():
        model.fit(X, y, sample_weight=np.arange(ROWS) % 3)
    for X in forms_of(NUMBERS)[1:]:
        crfrank.CRFRanker().fit(X, SETS)
    # Only other kernels call these, and their code holds them.
    inner = {
        "crfrank.forest.blocks.new_block",
        "crfrank.forest.sums._factors",
    }
    return [name for name in before.keys() - inner if not before[name]] + grown_since(before)


def test_the_whole_rehearsal_has_every_kernel():
    assert in_new_process(left_out_of_everything) == []
