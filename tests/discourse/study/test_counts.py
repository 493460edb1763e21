import csv
import warnings
from dataclasses import replace
from pathlib import Path

import pytest

from crfrank import InputError, Notice, concordance, count_connectives
from crfrank.discourse.study.marks import Mark
from crfrank.discourse.study.tallies import sense_probabilities
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.writers import write_tagged
from crfrank.reports.plots import COLOURS
from tests.discourse.samples import CAUSE, CONJUNCTION, LAYOUTS, invented_conllu, write_files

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
    relation = Mark(
        [(0, 1)], "so", (), marginals={"A": 0.9, "A.b": 0.6, "A.b.c": 0.5, "A.d": 0.1, "B": 0.1}
    )
    own = {"A": 0.2, "A.b": 0.1, "A.b.c": 0.5, "A.d": 0.1, "B": 0.1}
    assert sense_probabilities(relation) == pytest.approx(own)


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


@pytest.fixture
def table(tmp_path, monkeypatch):
    """News have one "so that" in 11 words, and novels 3 in 23."""
    monkeypatch.chdir(tmp_path)
    rows = [f"n{n},News,{2000 + n},A{n // 3},{SO_THAT + AND}" for n in range(6)]
    rows += [f"v{n},novel,{2000 + n},B{n},{SO_THAT * 3 + AND}" for n in range(6)]
    rows += ["x,news,2000,A0,Owls slept."]
    write_files(tmp_path, {"a.csv": "\n".join(["id,genre,year,author,text", *rows])})
    return "a.csv"


def figures(counts):
    return [(row.group, row.name, row.words, row.found, row.low, row.high) for row in counts.rows]


def test_a_table_is_grouped_by_any_attributes(tagger, table):
    def found(**options):
        rows = count_connectives(tagger, table, sense="cause", **options).rows
        return {
            row.group: (row.found, row.words, row.documents) for row in rows if row.kind == "sense"
        }

    assert found(by="Genre") == {"News": (6, 68, 7), "novel": (18, 138, 6)}
    assert found(by="genre", unit="author", where="genre!=novel") == {"News": (6, 68, 2)}
    assert found(by="genre,year", where=["year<2001"]) == {
        "News / 2000": (1, 13, 2),
        "novel / 2000": (3, 23, 1),
    }
    assert found(by="document", where={"author": "B1,B2"}) == {"v1": (3, 23, 1), "v2": (3, 23, 1)}
    for options, cause in [
        ({"by": "gnere"}, "no text has the attribute 'gnere': there are 'genre'"),
        ({"where": "genre=poem"}, "no text has genre=poem"),
        ({"where": "poem"}, "like genre=news"),
        ({"sense": "Casue"}, "no sense is called 'Casue'"),
    ]:
        with pytest.raises(InputError, match=cause):
            count_connectives(tagger, table, **options)


def test_one_table_crosses_sense_connective_and_group(tagger, table):
    count_connectives(tagger, table, by="document", cross=True, depth=1).write("c.csv")
    with Path("c.csv").open(encoding="utf-8-sig") as stream:
        rows = {(r["document"], r["name"], r["connective"]): r for r in csv.DictReader(stream)}
    row = rows["v1", "Contingency", "so that"]
    assert (row["count"], row["genre"], row["year"]) == ("3", "novel", "2001")
    assert rows["v1", "Expansion", "(all)"]["count"] == "1"
    assert ("v1", "Expansion", "so that") not in rows
    assert row["made_by"] == str(tagger.provenance)


@pytest.mark.parametrize("ending", ["conllu", "jsonl", "csv", "xlsx"])
def test_what_tag_wrote_counts_as_the_model_does(tagger, table, ending):
    write_tagged(tagger, table, f"tagged.{ending}", top=1)
    for options in ({"by": "genre"}, {"connective": "that"}, {"expected": ending != "conllu"}):
        counts = count_connectives(None, f"tagged.{ending}", **options)
        direct = count_connectives(tagger, table, **options)
        assert [row[:4] for row in figures(counts)] == [row[:4] for row in figures(direct)]
        assert [r.per_1000 for r in counts.rows] == pytest.approx(
            [r.per_1000 for r in direct.rows], abs=0.05
        )
        assert tagger.provenance.fingerprint in counts.made_by


def test_a_corrected_table_counts_as_corrected_while_its_texts_stay(tagger, table):
    write_tagged(tagger, table, "t.csv")
    text = Path("t.csv").read_text("utf-8").replace(CAUSE, "none", 2).replace(CONJUNCTION, "Own", 1)
    Path("t.csv").write_text(text, "utf-8")
    found = {row.name: row.found for row in count_connectives(None, "t.csv").rows}
    assert (found[CAUSE], found["Own"], found["(all)"]) == (22, 1, 34)
    with pytest.raises(InputError, match="also an input"):
        count_connectives(None, "t.csv").write(table)
    Path(table).write_text(Path(table).read_text("utf-8").replace("Cafés", "All cafés"), "utf-8")
    with pytest.raises(InputError, match=r"t\.csv:\d+: the text has no 'and' at these offsets"):
        count_connectives(None, "t.csv")
    Path(table).unlink()
    with pytest.raises(InputError, match="is not where it was tagged"):
        count_connectives(None, "t.csv")


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv"])
def test_a_file_without_connectives_is_counted_or_its_absence_refused(tagger, texts, name):
    write_files(Path("b"), {"deep/0.txt": "Owls slept.", "about.csv": "file,genre\n0,x\n1,y"})
    with warnings.catch_warnings(action="ignore", category=Notice):
        write_tagged(tagger, "b", name, metadata="b/about.csv")
        rows = count_connectives(None, name, by="genre").rows
    assert [(row.group, row.words, row.found) for row in rows[:2]] == [("y", 10, 2), ("x", 2, 0)]
    write_tagged(tagger, ["=a_&", "b/deep/0.txt"], name)
    with pytest.raises(InputError, match="3 files were tagged, and this leads to 2"):
        count_connectives(None, name)


def test_marks_count_without_a_model_and_are_replaced_only_with_a_note(tagger, texts, tmp_path):
    write_files(tmp_path, {"a.conllu": invented_conllu(2).replace(CAUSE, "Own")})
    assert ("Own", 4) in [(row.name, row.found) for row in count_connectives(None, "a.conllu").rows]
    with pytest.warns(Notice, match="marks connectives, which the model's replace"):
        assert "Own" not in [row.name for row in count_connectives(tagger, "a.conllu").rows]
    write_files(tmp_path, {"bare.conllu": invented_conllu(2, marked=False)})
    for unmarked in ("b", "bare.conllu"):
        with pytest.raises(InputError, match="no connectives are marked here"):
            count_connectives(None, unmarked)


@pytest.mark.parametrize("layout", ["pcc", "gum"])
def test_an_annotated_corpus_counts_as_it_is(tmp_path, layout):
    rows = count_connectives(None, write_files(tmp_path, LAYOUTS[layout])).rows
    assert {(r.name, r.found, r.words) for r in rows[2:]} == {
        ("(all)", 2, 9),
        ("because", 1, 9),
        ("if … then", 1, 9),
    }


def test_documents_in_one_file_have_the_interval_of_as_many_files(tmp_path):
    parts = [
        f"# newdoc id = {n}\n" + invented_conllu(1).partition("\n")[2] * (n + 1) for n in range(7)
    ]
    parts[1::2] = [part.replace(CAUSE, "Own") for part in parts[1::2]]
    write_files(
        tmp_path,
        {"all.conllu": "".join(parts), **{f"f/{n}.conllu": p for n, p in enumerate(parts)}},
    )
    one, seven = (
        count_connectives(None, tmp_path / name, by="all") for name in ("all.conllu", "f")
    )
    assert figures(one) == figures(seven)
    row = next(row for row in one.rows if row.name == CAUSE)
    assert row.high > 2 * row.per_1000  # Poisson's would be 1.4 times


def marked(*sentences):
    """CoNLL-U in which a word like wegen/ADP is a connective, as are those that a + joins to it."""
    lines = []
    for sentence in sentences:
        words = []
        for item in sentence.split():
            forms, _, upos = item.partition("/")
            marks = [f"Conn=B-conn|ConnSenses={CAUSE}", "Conn=I-conn"] if upos else ["_"]
            words += [
                (form, upos or "X", mark)
                for form, mark in zip(forms.split("+"), marks, strict=False)
            ]
        lines += [
            "\t".join([str(n), form, "_", upos, *"_____", mark])
            for n, (form, upos, mark) in enumerate(words, 1)
        ]
        lines.append("")
    return "\n".join(lines)


def test_spellings_are_one_row_and_forms_match_as_in_a_concordance(tmp_path):
    sentences = [
        "So+daß/SCONJ a",
        "a sodass/SCONJ b so+dass/SCONJ",
        "sodass/SCONJ auch+wenn/SCONJ wenn",
    ]
    file = (
        write_files(tmp_path, {"a.conllu": marked(*sentences, "wegen/ADP b auf+Grund/ADP c")})
        / "a.conllu"
    )

    def found(**options):
        return {r.name: r.found for r in count_connectives(None, file, **options).rows[2:]}

    assert found(connective="so daß") == found(connective="sodass") == {"sodass": 4}
    assert len(concordance("sodass", file).uses) == 4
    assert found(connective="wenn") == {"auch wenn": 1}
    assert found().keys() - found(prepositions=False).keys() == {"wegen", "auf grund"}


def test_prepositions_cannot_be_left_out_without_tags(tagger, texts):
    with pytest.raises(InputError, match="needs parts of speech"):
        count_connectives(tagger, "b", prepositions=False)


@pytest.mark.parametrize("name", ["a.txt", "a.conllu"])
def test_only_the_sentences_around_a_connective_are_tagged(tagger, tmp_path, monkeypatch, name):
    filler = "Owls slept and bells rang outside. " * 50
    write_files(tmp_path, {"a.txt": (filler + SO_THAT) * 2})
    write_tagged(tagger, tmp_path / "a.txt", tmp_path / "a.conllu")
    seen, tag = [], ConnectiveTagger.tag
    monkeypatch.setattr(ConnectiveTagger, "tag", lambda s, d, **o: seen.extend(d) or tag(s, d, **o))
    with warnings.catch_warnings(action="ignore", category=Notice):
        row = count_connectives(tagger, tmp_path / name, connective="so that").rows[0]
    assert (row.found, row.words) == (2, 612)
    assert [len(document.sentences) for document in seen] == [2, 2]


def test_groups_are_compared_and_a_number_gets_its_trend(tagger, table):
    counts = count_connectives(tagger, table, by="genre")
    row = counts.compare().rows[0]
    assert (row.name, row.group, row.reference) == (CAUSE, "News", "novel")
    assert row.low < row.ratio == pytest.approx((6 / 68) / (18 / 138)) and row.p < row.p_holm
    flipped = counts.compare("news").rows[0]
    assert (flipped.ratio, flipped.high, flipped.p) == pytest.approx(
        (1 / row.ratio, 1 / row.low, row.p)
    )
    assert b"News against novel" in counts.compare().chart().render()

    by_year = count_connectives(tagger, table, by="genre,year")
    trends = {row.group: row.ratio for row in by_year.compare().rows if row.name == CAUSE}
    assert trends.keys() == {"News / year + 1", "novel / year + 1"}
    assert trends["novel / year + 1"] == pytest.approx(1) and trends["News / year + 1"] > 1
    assert all(part in by_year.chart().render() for part in (b"novel", b"2004", CAUSE.encode()))
    with pytest.raises(InputError, match="each with two documents"):
        count_connectives(tagger, table, by="document").compare()
    with pytest.raises(InputError, match="no group is 'poem'"):
        counts.compare("poem")


def test_a_date_gives_a_year(tagger, tmp_path):
    dates = ["2015-03-01", "1.4.2015", "May 1890"]
    write_files(tmp_path, {"a.csv": "date,text\n" + "".join(f"{d},{AND}\n" for d in dates)})
    rows = count_connectives(tagger, tmp_path / "a.csv", by="year").rows
    assert [(row.group, row.found) for row in rows[:2]] == [("1890", 1), ("2015", 2)]
    assert count_connectives(tagger, tmp_path / "a.csv", where="date>1900").rows[0].found == 2
    with pytest.raises(InputError, match=r"can order dates like 2015-03-01, but not '1\.4\.2015'"):
        count_connectives(tagger, tmp_path / "a.csv", where="date>2015-02-01")


def test_spellings_of_a_value_are_one_group(tagger, tmp_path):
    genres = ["news", "News.", "\uff4e\uff45\uff57\uff53", "news"]
    write_files(tmp_path, {"a.csv": "genre,text\n" + "".join(f"{g},{AND}\n" for g in genres)})
    row = count_connectives(tagger, tmp_path / "a.csv", by="genre", where="genre=NEWS").rows[0]
    assert (row.group, row.found) == ("news", 4)
