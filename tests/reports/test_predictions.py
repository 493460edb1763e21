import csv
import json

import pytest

from crfrank import CRFRanker, Dataset, OneVsAll
from crfrank.reports.predictions import write_predictions
from crfrank.rows.named_features import from_named_features


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_past_100_labels_small_marginals_are_left_out_unless_asked_for(learner, tmp_path):
    names = [f"l{number}" for number in range(120)] * 20
    X = from_named_features([name] for name in names)
    model = learner(l2=0.01, tune=None).fit(X, [[name] for name in names])
    rows = [Dataset("rows", X[:3], range(3))]

    def written(name, **options):
        write_predictions(model, rows, tmp_path / name, **options)
        lines = (tmp_path / name).read_text("utf-8-sig").splitlines()
        return list(csv.DictReader(lines) if name.endswith("csv") else map(json.loads, lines))

    every = written("all.jsonl", min_marginal=0)
    large = [{x: p for x, p in row["marginals"].items() if p >= 0.001} for row in every]
    assert len(every[0]["marginals"]) == 120 > len(large[0]) > 0
    assert [row["marginals"] for row in written("some.jsonl")] == large
    ranked = written("top.jsonl", top_labels=3)[0]
    assert len(ranked["top_labels"]) == 3 and ranked["marginals"] == large[0]
    for cells, wanted in zip(written("some.csv"), large, strict=True):
        filled = {name[2:-1] for name, cell in cells.items() if name.startswith("P(") and cell}
        assert filled == wanted.keys()
