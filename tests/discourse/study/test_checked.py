"""The tagger takes every "so that" for a cause. In the news, those about owls are a purpose."""

import csv
import warnings
from pathlib import Path

import pytest

from crfrank import InputError, Notice, concordance, count_connectives, train_tagger
from crfrank.discourse.study.checked import read_checked, with_whole_senses
from crfrank.discourse.writers import write_tagged
from tests.discourse.samples import CAUSE, CONJUNCTION, write_files

PURPOSE = "Contingency.Purpose.Arg2-as-goal"


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "Cafés closed so that {0} owls slept. Trains left so that {0} bells rang. "
    text += "Owls left and bells rang."
    rows = [f"{n},{['news', 'novel'][n % 2]},{text.format(n)}" for n in range(60)]
    write_files(tmp_path, {"a.csv": "\n".join(["id,genre,text", *rows])})


def decided(name="s.csv", form="so that", keep=lambda row: True, **options):
    concordance(form, "a.csv", **options).write("drawn.csv")
    with Path("drawn.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    for row in filter(keep, rows):
        is_purpose = row["genre"] == "news" and "owls" in row["sentence"]
        row["senses"] = PURPOSE if is_purpose else CAUSE.lower()
    with Path(name).open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=";").writerows([rows[0], *(r.values() for r in rows[::-1])])
    return name


def by_name(tagger, checked, files="a.csv", **options):
    counts = count_connectives(tagger, files, by="genre", checked=checked, **options)
    return {(row.name, row.group): row for row in counts.rows}


def test_a_sample_corrects_its_forms_by_group_and_widens_their_intervals(tagger):
    rows, plain = by_name(tagger, decided(sample=60)), by_name(tagger, ())
    purpose, cause = rows[PURPOSE, "news"], rows[CAUSE, "news"]
    assert (purpose.found, cause.found) == (0, 60)
    assert purpose.corrected + cause.corrected == pytest.approx(60)
    assert purpose.low < 1000 * 30 / purpose.words < purpose.high and 20 < purpose.corrected < 40
    assert (rows[CAUSE, "novel"].corrected, rows[PURPOSE, "novel"].corrected) == (60, 0)
    assert cause.checked + rows[CAUSE, "novel"].checked == 60
    assert rows[CAUSE, "novel"].low < plain[CAUSE, "novel"].low
    assert rows["and", "news"] == plain["and", "news"] and rows[CONJUNCTION, "news"].corrected == 30


def test_a_sense_may_be_typed_by_its_last_steps(tagger):
    def typed(name):
        table = Path("s.csv").read_text("utf-8").replace(CAUSE.lower(), name)
        Path("typed.csv").write_text(table, "utf-8")
        return "typed.csv"

    with pytest.warns(Notice, match=f"has '{PURPOSE}', which no tag has"):
        whole = decided(sample=60)
        assert by_name(tagger, typed(CAUSE.split(".")[-1].upper())) == by_name(tagger, whole)
        assert by_name(tagger, typed("cause"), depth=2) == by_name(tagger, whole, depth=2)
    with pytest.raises(InputError, match=r"'cause' where the tags have more steps.*`depth=2`"):
        by_name(tagger, typed("cause"))


def test_a_short_sense_with_two_places_is_refused():
    checked = read_checked(decided(sample=5))._replace(senses={1: ("goal",)})
    with pytest.raises(InputError, match=r"'goal' may be A\.Goal or B\.Goal"):
        with_whole_senses(checked, ["A.Goal", "B.Goal"], None)


def test_deciding_every_use_gives_the_truth(tagger):
    rows = by_name(tagger, decided(), connective="so that", where="genre=news")
    assert rows[PURPOSE, "news"][3:9] == rows[CAUSE, "news"]._replace(found=0)[3:9]
    assert rows[PURPOSE, "news"].corrected == 30


def test_a_sample_serves_for_tagged_output_and_for_each_group_apart(tagger):
    write_tagged(tagger, "a.csv", "t.conllu")
    samples = [decided(f"{g}.csv", sample=20, where=f"genre={g}") for g in ("news", "novel")]
    rows = by_name(None, samples, "t.conllu")
    assert rows == by_name(tagger, samples) and rows[CAUSE, "news"].checked == 20
    with pytest.raises(InputError, match="is in two samples"):
        by_name(tagger, [*samples, decided(sample=5)])


def test_the_first_rows_of_the_draw_are_a_sample_too(tagger):
    part = decided("part.csv", sample=60, keep=lambda row: int(row["draw"]) <= 25)
    assert by_name(tagger, part) == by_name(tagger, decided(sample=25))


def test_a_sample_that_could_mislead_is_refused(tagger):
    for cause, options in {
        "they are no random part": {"keep": lambda row: int(row["document"]) < 30},
        "selected by what was tagged": {"model": tagger, "sense": "Cause"},
        "selected by what was": {"model": tagger, "form": None},
        "no row is decided": {"keep": lambda row: False},
    }.items():
        with pytest.raises(InputError, match=cause):
            by_name(tagger, decided(sample=40, **options))
    with pytest.raises(InputError, match="none of these rows is among what is counted"):
        by_name(tagger, decided(sample=40), connective="and")
    Path("b.csv").write_text(
        Path("a.csv").read_text("utf-8").replace("Cafés", "All cafés"), "utf-8"
    )
    with pytest.raises(InputError, match="have as many, but in other places"):
        by_name(tagger, "s.csv", "b.csv")
    Path("own.csv").write_text("sentence,connective,senses\nSo it goes.,So,none\n")
    with pytest.raises(InputError, match="say how its rows were drawn"):
        by_name(tagger, "own.csv")


def test_a_sample_that_was_trained_on_is_refused():
    with warnings.catch_warnings(action="ignore", category=Notice):
        model = train_tagger(decided("train.csv", sample=20), parser="none", lexicon="none")
    write_tagged(model, "a.csv", "t.conllu")
    larger = decided(sample=50)  # it contains the smaller one
    for tagger, files in ((model, "a.csv"), (None, "t.conllu")):
        with pytest.raises(InputError, match="was trained on these rows"):
            by_name(tagger, larger, files)
        assert by_name(tagger, decided("new.csv", sample=50, seed=1), files)
    model.training = model.training._replace(corpora=())  # as if the column had been deleted
    with pytest.raises(InputError, match="was trained on these rows"):
        by_name(model, larger)
