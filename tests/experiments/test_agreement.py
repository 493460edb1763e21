import csv
import json
import warnings
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas import DataFrame
from sklearn.metrics import cohen_kappa_score

from crfrank import InputError, Notice, agreement

LABELS = ["A.x", "A.y", "B.z", "C"]
SETS = st.sets(st.sampled_from(LABELS), max_size=2).map(sorted)


def frame(sets):
    return DataFrame({"id": range(len(sets)), "labels": [json.dumps(list(s)) for s in sets]})


def write(path, *lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def oracle(first, second):
    with warnings.catch_warnings(action="ignore"):
        kappa = cohen_kappa_score(first, second)
    return None if np.isnan(kappa) else pytest.approx(kappa)


@given(st.lists(st.tuples(SETS, SETS), min_size=1, max_size=9))
def test_the_scores_are_those_of_scikit_learn_and_of_counting(pairs):
    sides = list(zip(*[(["A.x"], ["A.y"]), *pairs], strict=True))
    result = agreement(*map(frame, sides))
    for depth in (1, 2):
        cut = [[{".".join(n.split(".")[:depth]) for n in s} for s in side] for side in sides]
        both = list(zip(*cut, strict=True))
        dice = [2 * len(a & b) / (len(a) + len(b)) if a or b else 1 for a, b in both]
        assert result.kappa[depth - 1] == oracle(*([str(sorted(s)) for s in c] for c in cut))
        assert result.dice[depth - 1] == pytest.approx(np.mean(dice))
        assert result.equal[depth - 1] == pytest.approx(np.mean([a == b for a, b in both]))
        for label in set(chain(*cut[0], *cut[1])):
            marks = [[label in s for s in side] for side in cut]
            assert result.labels[label].kappa.value == oracle(*marks)


def test_the_interval_is_that_of_the_large_sample_formula():
    first, second = np.repeat([["a", "a", "b", "b"], ["a", "b", "a", "b"]], [400, 100, 100, 400], 1)
    result = agreement(frame(first[:, None]), frame(second[:, None]))
    margin = 1.96 * np.sqrt(0.8 * 0.2 / 1000) / 0.5
    for found in (result.estimates["kappa"][0], result.labels["a"].kappa):
        assert found.interval == pytest.approx((0.6 - margin, 0.6 + margin), abs=0.005)


@pytest.mark.parametrize(
    "second",
    [
        ["id,text,labels", "c,gamma,y", "b,beta,y", "a,alpha,x"],
        ["text,labels", "gamma,y", "beta,y", "alpha,x"],
        ["text;Labels", "alpha;X", "beta;Y", "gamma;Y"],
        ["id,text,x,y", "a,alpha,1,0", "b,beta,0,1", "c,gamma (corrected),0,1"],
    ],
)
def test_rows_are_matched_however_the_second_file_was_saved(tmp_path, second):
    first = write(tmp_path / "a.csv", "id,text,labels", "a,alpha,x", "b,beta,y", "c,gamma,x")
    result = agreement(first, write(tmp_path / "b.csv", *second))
    assert [item.labels for item in result.disagreements] == [(("x",), ("y",))]
    assert result.equal == [pytest.approx(2 / 3)]


def test_paths_are_compared_whatever_their_spelling(tmp_path):
    first = write(tmp_path / "a.csv", "id,labels", "1,A.x", "2,A.y")
    for other in (["1,A > x", "2,A > x"], ["1,x", "2,x"]):
        assert agreement(first, write(tmp_path / "b.csv", "id,labels", *other)).equal == [1, 0.5]


def test_ids_of_other_texts_are_refused(tmp_path):
    first = write(tmp_path / "a.csv", "id,text,labels", "1,alpha,x", "2,beta,y")
    second = write(tmp_path / "b.csv", "id,text,labels", "1,beta,y", "2,alpha,x")
    with pytest.raises(InputError, match="another text"):
        agreement(first, second)
    assert agreement(first, second, ignore="id").equal == [1]


def test_a_question_mark_is_left_out_and_a_blank_is_the_empty_set(tmp_path):
    first = write(tmp_path / "a.csv", "id,labels", "1,x", "2,?", "3,", "4,y")
    second = write(tmp_path / "b.csv", "id,labels", "1,x", "2,x", "3,x", "4,y")
    with pytest.warns(Notice, match="1 of 4 rows|1 blank"):
        assert agreement(first, second).equal == [pytest.approx(2 / 3)]
    with pytest.raises(InputError, match="blank='unlabelled'"):
        agreement(write(first, "id,labels", "1,x", "2,", "3,", "4,y"), second)


def test_the_command_on_concordances_writes_the_disagreements(run, tmp_path):
    head, text = "sentence,connective,occurrence,senses", "As it rained as before"
    first = write(tmp_path / "a.csv", head, f"{text},as,1,A.x + B", f"{text},as,2,none")
    rows = f"{text},as,2,B", f"{text},as,1,B", f"{text},as,1,a.X"
    output = tmp_path / "disputed.csv"
    done = run("agreement", first, write(tmp_path / "b.csv", head, *rows), "--json", "-o", output)
    assert json.loads(done.out)["equal"] == json.loads(done.out)["dice"] == [0.5, 0.5]
    (row,) = csv.DictReader(output.read_text("utf-8-sig").splitlines())
    assert (row["occurrence"], row["chosen by a"], row["chosen by b"]) == ("2", "none", "B")
    assert "Cohen's kappa" in run("agreement", first, first).out
    assert "also an input" in run("agreement", first, first, "-o", first).err
