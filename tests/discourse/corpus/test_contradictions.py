import warnings

import pytest

from crfrank import Notice
from crfrank.discourse.corpus import load_corpora


def test_only_differing_judgements_of_one_use_are_reported(tmp_path):
    def load(*senses):
        rows = [f"It rained since {n}.,since,{cell}" for n, cell in enumerate(senses)]
        (tmp_path / "b.csv").write_text("\n".join(["sentence,connective,senses", *rows]))
        return load_corpora(sorted(tmp_path.iterdir()), parser="none")

    load("Cause; Time", "Time", "none")
    (tmp_path / "b.csv").rename(tmp_path / "a.csv")
    with warnings.catch_warnings(action="error"):
        load("Time; Cause", "", "none", "Cause")
    with pytest.warns(Notice, match="on 2 of their connectives, such as 'since' in a.csv:3 and b"):
        load("Time; Cause", "Cause", "Time")
