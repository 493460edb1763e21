import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import poisson

from crfrank import InputError, Notice, count_connectives
from crfrank.discourse.study.counts import _sense_probabilities, count_interval
from crfrank.discourse.text.document import Relation
from crfrank.reports.plots import COLOURS
from tests.discourse.samples import CAUSE, CONJUNCTION, write_files

SO_THAT, AND = "Cafés closed so that owls slept. ", "Owls left and bells rang. "


@pytest.fixture
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"=a_&/1.txt": SO_THAT * 3 + AND, "=a_&/2.txt": SO_THAT, "b/1.txt": AND * 2}
    write_files(tmp_path, files)
    return ["=a_&", "b", "./b/1.txt"]


def test_counts_and_rates_by_folder(tagger, texts):
    rows = count_connectives(tagger, texts, by="folder").rows
    assert [(row.group, row.name, row.words, row.found) for row in rows[:6]] == [
        ("=a_&", CAUSE, 29, 4),
        ("b", CAUSE, 10, 0),
        ("=a_&", CONJUNCTION, 29, 1),
        ("b", CONJUNCTION, 10, 2),
        ("=a_&", "(all)", 29, 5),
        ("b", "(all)", 10, 2),
    ]
    assert [row.name for row in rows[6::2]] == ["so that", "and"]
    assert all(row.low <= row.per_1000 == 1000 * row.found / row.words < row.high for row in rows)


def test_one_connective_at_a_depth(tagger, texts):
    with pytest.warns(Notice, match="finds no 'whilst'"):
        counts = count_connectives(tagger, texts, by="all", connective="So that,whilst", depth=1)
    named = [(row.name, row.found) for row in counts.rows]
    assert named == [("Contingency", 4), ("(all)", 4), ("so that", 4)]


def test_expected_counts_add_up_the_marginals(tagger, texts):
    relations = tagger.tag_text(AND * 2, top=1).relations
    rows = count_connectives(tagger, "b", expected=True).rows
    expected = {row.name: row.expected for row in rows if row.kind == "sense"}
    sums = {name: sum(r.marginals[name] for r in relations) for name in tagger.sense_names}
    assert expected == pytest.approx(sums) and expected[CAUSE] > 0
    assert [row.found for row in rows if row.name == CAUSE] == [0]


def test_a_class_does_not_count_the_senses_below_it_again():
    relation = Relation((0,), marginals={"A": 0.9, "A.b": 0.6, "A.b.c": 0.5, "A.d": 0.1, "B": 0.1})
    own = {"A": 0.2, "A.b": 0.1, "A.b.c": 0.5, "A.d": 0.1, "B": 0.1}
    assert _sense_probabilities(relation) == pytest.approx(own)


@pytest.mark.parametrize("count", [0, 1, 7, 300])
def test_one_text_has_the_exact_poisson_interval(count):
    low, high = count_interval([count], [1000])
    assert poisson.cdf(count, high) == pytest.approx(0.025)
    assert poisson.sf(count - 1, low) == pytest.approx(0.025) if count else low == 0


@pytest.mark.parametrize("size", [3, 10, 40])
def test_intervals_cover_the_rate_of_texts_that_differ(size):
    random, covered = np.random.default_rng(0), []
    for _ in range(500):
        words = random.integers(2000, 20_000, size)
        counts = random.poisson(0.005 * random.gamma(4, 1 / 4, size) * words)
        low, high = count_interval(counts.tolist(), words.tolist())
        covered.append(low <= 0.005 * words.sum() <= high)
    assert 0.92 < np.mean(covered) < 0.99


def test_names_stay_text_in_every_format(tagger, texts, tmp_path):
    counts = count_connectives(tagger, texts, by="folder")
    for name in ("c.csv", "c.md", "c.tex"):
        counts.write(name)
    with (tmp_path / "c.csv").open(encoding="utf-8-sig") as stream:
        row = next(csv.DictReader(stream))
    assert (row["folder"], row["count"], row["per_1000"]) == ("'=a_&", "4", "137.931")
    assert rf"| {CAUSE} | =a\_\& | 29 | 4 | 137.931 |" in (tmp_path / "c.md").read_text("utf-8")
    assert rf"{CAUSE} & =a\_\& & 29 & 4 & 137.931 &" in (tmp_path / "c.tex").read_text("utf-8")
    with pytest.raises(InputError, match="also an input"):
        counts.write("b/1.txt")


def test_the_chart_names_few_groups_and_draws_many_as_dots(tagger, texts):
    chart = count_connectives(tagger, texts).chart()
    assert chart.names == [CAUSE, CONJUNCTION] and b"b/1.txt" in chart.render()
    many = {f"file {n}": chart.series["b/1.txt"] for n in range(len(COLOURS) + 1)}
    assert b"a dot for each of 8" in replace(chart, series=many).render()


def test_files_without_words(tagger, texts, tmp_path):
    write_files(tmp_path, {"b/empty.txt": "", "dots.txt": "..."})
    with pytest.warns(Notice, match="without words are left out: 'b/empty.txt'"):
        assert {row.group for row in count_connectives(tagger, "b").rows} == {"b/1.txt"}
    with pytest.raises(InputError, match="no words to count"):
        count_connectives(tagger, "dots.txt")
