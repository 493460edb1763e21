import re
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest

from crfrank import InputError, Notice
from tests import oracle

torch = pytest.importorskip("torch", reason="needs the encoder extra")

from crfrank.nn import SetCRF  # noqa: E402

LABELS = ["a.x", "a.y", "b", "c.x", "c.y"]
RULES = {"never": [("a", "b")], "requires": [("c", "a")]}
DEVICES = ["cpu", *filter(None, [torch.accelerator.current_accelerator(check_available=True)])]


def log_probabilities(crf, row):
    """Of each allowable set, by enumeration, in operations that autograd follows."""
    forest = crf.forest
    values = crf.constants + torch.nn.functional.pad(row, (0, len(crf.constants) - len(row)))
    names = [*forest.labels, *forest.allowable.weighted, *forest.sizes, *forest.plain]
    value, table = dict(zip(names, values, strict=True)), {}
    for labels in oracle.set_scores(forest, *np.split(np.zeros(len(names)), [forest.columns])):
        own = value.get(oracle.coarse(labels), 0)
        if forest.is_open and oracle.coarse(labels) in value:
            own = torch.nn.functional.softplus(own)
        table[labels] = sum(map(value.get, labels)) + value[len(labels)] + own
    return dict(zip(table, torch.stack(list(table.values())).log_softmax(0), strict=True))


@pytest.fixture(params=[(c, r) for c in ("seen", "open") for r in (False, True)], ids=str)
def case(request):
    """A layer, scores, and for each row a dict of all labels or of some."""
    combinations, has_rules = request.param
    random, sets = np.random.default_rng(0), list(oracle.antichains(LABELS, 3))
    if has_rules:
        sets = [y for y in sets if oracle.coarse(y) in [(), ("a",), ("b",), ("a", "c")]]
    crf = SetCRF(sets * 4, combinations=combinations, **(RULES if has_rules else {})).double()
    rows = [{x: x in y for x in LABELS if random.random() < p} for y in sets for p in (0.5, 1)]
    return crf, torch.tensor(random.normal(size=(len(rows), crf.n_scores))), rows


@pytest.mark.parametrize("device", DEVICES)
def test_the_loss_and_its_gradients_equal_enumeration(case, device):
    crf, scores, rows = case
    weights = torch.linspace(0.5, 2, len(rows))
    expected = 0
    for row, known, weight in zip(scores.requires_grad_(), rows, weights, strict=True):
        table = log_probabilities(crf, row)
        agreeing = torch.stack([table[y] for y in table if oracle.agrees(y, known)])
        expected -= weight / weights.sum() * agreeing.logsumexp(0)
    there = deepcopy(crf).to(device, torch.float32)
    found = there(scores.to(device, torch.float32), rows, weights.to(device))
    assert found.item() == pytest.approx(expected.item(), abs=1e-5)
    gradients = torch.autograd.grad(3 * found, [scores, there.constants])
    exact = torch.autograd.grad(3 * expected, [scores, crf.constants])
    for ours, theirs in zip(gradients, exact, strict=True):
        assert ours.cpu().numpy() == pytest.approx(theirs.numpy(), abs=1e-5)


def test_decoding_and_marginals_equal_enumeration(case):
    crf, scores, rows = case
    answers = crf.decode(scores, rows), crf.rank(scores, 99, rows), crf.marginals(scores, rows)
    for row, known, best, ranked, marginals in zip(scores, rows, *answers, strict=True):
        table = {y: p.exp().item() for y, p in log_probabilities(crf, row).items()}
        table = oracle.given(table, known)
        assert best == max(table, key=table.get)
        assert dict(ranked) == pytest.approx(table, rel=1e-4)
        expected = [sum(p for y, p in table.items() if label in y) for label in crf.labels]
        assert marginals.tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_scores_and_a_tensor_of_labels(dtype):
    y = torch.tensor([[1, 0, torch.nan], [0, 1, 1], [1, torch.nan, 0]])
    crf = SetCRF(y)
    scores = torch.zeros(crf.n_scores, 3, dtype=dtype).T.requires_grad_()
    crf(scores, y).backward()
    assert scores.grad.dtype == crf.marginals(scores, y).dtype == dtype
    assert scores.grad[0, 0] < 0 < scores.grad[0, 1]


def test_rows_that_break_a_rule_are_left_out_and_other_strange_ones_refused():
    y = [["a"], ["b"], ["a", "b"], ["a", "c"]]
    with pytest.warns(Notice, match="a never b"):
        crf = SetCRF(y, **RULES)
    scores = torch.randn(4, crf.n_scores)
    assert crf(scores, y) == crf(scores[[0, 1, 3]], [y[0], y[1], y[3]])
    assert crf(scores[:1], y[2:3]) == 0
    for bad, message in (([[]], "not allowable"), ([["d"]], "label 'd'"), (y, "each of 1 rows")):
        with pytest.raises(InputError, match=message):
            crf(scores[:1], bad)
    with pytest.raises(InputError, match=r"the shape \(rows, 3\)"):
        crf.decode(scores[:, :2])


def test_the_example_in_the_manual_holds():
    page = (Path(__file__).parents[2] / "docs" / "beyond-linear.md").read_text("utf-8")
    exec(re.search(r"(?s)## A torch layer.*?```python\n(.*?)```", page)[1], {})
