import numpy as np
import pytest
from scipy import sparse

from crfrank import CRFRanker, Dataset, OneVsAll, cross_validate
from crfrank.experiments.plans import Plan
from crfrank.reports.experiments import comparison_chart, comparison_tables
from crfrank.rows.instances import Instances
from crfrank.scoring.copies import with_copies


def random():
    return np.random.default_rng(0)


def texts(*lines):
    return Instances(np.empty((len(lines), 0)), texts=lines)


def one_hot(*levels, rows=1000):
    chance = random()
    return np.hstack([np.eye(count)[chance.integers(count, size=rows)] for count in levels])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["numbers", "missing", "binary"])
def test_a_few_copies_among_detailed_rows_are_found(form, kind):
    values = random().random((300, 5)) if kind != "binary" else random().random((300, 30)).round()
    if kind == "missing":
        values[:, 0] = np.nan
    rows = [*range(300), 7, 7, 250]
    assert with_copies(Instances(form(values[rows]))) == rows


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("levels", [(2,), (3, 3, 3), (200,), (500,), (5, 5, 5, 5)])
def test_rows_that_are_equal_by_chance_are_no_copies(form, levels):
    assert with_copies(Instances(form(one_hot(*levels)))) is None


def test_a_doubled_file_is_noticed_even_with_one_feature_a_row():
    assert with_copies(Instances(np.vstack([np.eye(50)] * 2))) == [*range(50)] * 2


def test_a_text_is_a_copy_whatever_stands_beside_it_unless_it_is_common():
    lines = ["thanks"] * 10 + [f"note {n}" for n in range(20)] + ["note 0 "]
    assert with_copies(Instances(random().random((31, 1)), texts=lines)) == [*range(30), 10]


def sentences(count, words=15):
    letters = random().choice(list("abcdefghijklmnopqrstuvwxyzé"), (count, words, 6))
    return [" ".join(map("".join, line)) for line in letters]


@pytest.mark.parametrize("words", [2, 15, 300])
@pytest.mark.parametrize(
    "change",
    [
        str.capitalize,
        str.upper,
        "{}.".format,
        "RE: {}".format,
        "Fwd: AW: {}".format,
        "回复\uff1a{}".format,
        lambda text: text.replace(" ", "  ", 1),
        lambda text: text.replace("é", "e\u0301"),
    ],
)
def test_a_text_is_a_copy_however_it_was_typed_or_forwarded(change, words):
    lines = sentences(40, words)
    assert with_copies(texts(*lines, *map(change, lines))) == [*range(40)] * 2


@pytest.mark.parametrize("spaces", [" ", ""])
def test_a_long_text_with_a_signature_or_a_changed_word_is_a_copy_but_half_of_it_is_not(spaces):
    lines = [line.replace(" ", spaces) for line in sentences(100, 60)]
    signed = [f"{line} Sent from my phone" for line in lines]
    edited = [f"{line[:100]}other{line[106:]}" for line in lines]
    halves = [line[:180] for line in lines]
    found = with_copies(texts(*lines, *signed, *edited, *halves))
    assert found == [*range(100)] * 3 + [*range(300, 400)]


def test_texts_from_a_template_are_no_copies_unless_they_are_equal():
    alerts = [f"The nightly backup of the database has failed on host {n}" for n in range(50)]
    found = with_copies(texts(*sentences(1000), *alerts, alerts[0].upper()))
    assert found == [*range(1050), 1000]


def test_texts_without_letters_are_compared_as_they_are():
    assert with_copies(texts(":-)", ":-(", "👍", "👎", "\ud800", ":-) ")) == [0, 1, 2, 3, 4, 0]


def test_a_copied_group_is_joined_but_a_shared_line_joins_nothing():
    lines = [f"line {n}" for n in range(40)]
    lines[3] = lines[7] = "Thank you."
    groups = [n // 4 for n in range(44)]
    joined = with_copies(texts(*lines, *lines[36:]), groups)
    assert joined == [*groups[:40], 9, 9, 9, 9]


def doubled():
    chance = random()
    lines = [" ".join(f"w{n}" for n in chance.integers(500, size=8)) for _ in range(150)]
    labels = [(label,) for label in chance.choice(["a", "b", "c"], 150).tolist()]
    return Dataset("twice", texts(*lines * 2), range(300), labels * 2)


def test_random_labels_score_as_chance_when_each_row_is_there_twice():
    assert cross_validate(CRFRanker(), doubled(), folds=5).scores.at("equal") < 0.45


def test_inner_folds_keep_copies_together(monkeypatch):
    data, seen = doubled(), []
    monkeypatch.setattr(OneVsAll, "_fit", lambda *arguments: seen.append(arguments[-1].groups))
    OneVsAll().fit(data, groups=["one"] * 300)
    assert seen == [[*range(150)] * 2]
    for train, test in Plan.inner(data, 3, 0).splits:
        assert not set(train % 150) & set(test % 150)


def test_a_comparison_on_few_groups_shows_no_interval(tmp_path):
    from crfrank import ablate

    rows = Instances(random().random((60, 2)), ["x:a", "y:b"])
    data = Dataset("few", rows, range(60), [("a",), ("b",)] * 30, list("pqr") * 20)
    result = ablate(CRFRanker(), data, folds=3)
    shown = comparison_tables(result)[1].render("text")
    assert "[" not in shown
    assert "at least 10 groups" in shown
    comparison_chart(result).save(tmp_path / "chart.svg")
    assert "interval" not in (tmp_path / "chart.svg").read_text()
