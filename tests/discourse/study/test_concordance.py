import csv
import json
import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from crfrank import InputError, Notice, load_corpus, train_tagger
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.evaluation import evaluate_on_corpora
from crfrank.discourse.study.concordance import concordance
from crfrank.discourse.writers import write_tagged
from tests.discourse.samples import CAUSE, invented_conllu, write_files

WITH_UNDECIDED = CorpusOptions(parser="none", undecided=True)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("concordance") / "text.txt"


def rows_of(form, file, text, **options):
    file.write_bytes(text.encode())
    concordance(form, file, **options).write(file.with_suffix(".csv"))
    with file.with_suffix(".csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def save(rows, path):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])
    return path


@given(st.lists(st.sampled_from([*" \n.,-'_=»", "\r\n\r\n", " so", "So ", "also", "3", "é"])))
def test_every_occurrence_has_a_row_that_is_read_back(file, pieces):
    text = "So " + "".join(pieces)
    rows = rows_of("so", file, text)
    expected = [found.span() for found in re.finditer(r"(?i)(?<![^\W_])so(?![^\W_])", text)]
    assert [(int(row["start"]), int(row["end"])) for row in rows] == expected
    documents = load_corpus(file.with_suffix(".csv"), WITH_UNDECIDED)
    read = {r.id: (d, r.connective) for d in documents for r in d.undecided}
    for row in rows:
        document, tokens = read[row["id"]]
        offset = len(document.text) - len(document.text.split("\n\n")[-1])
        ((start, end),) = document.character_spans(tokens)
        assert start <= offset + int(row["position"]) < end


@pytest.mark.parametrize(
    ("form", "text", "found"),
    [
        ("so dass", "So daß er kam, so\ndass sie ging.", ["So daß", "so dass"]),
        ("um...zu", "Er kam, um zu sehen und zu siegen, um dann zu gehen.", ["um zu", "um … zu"]),
        ("wenn", "Wenn's geht, _wenn_ es geht. Wenngleich.", ["Wenn", "wenn"]),
        ("während", unicodedata.normalize("NFD", "Es ging während dessen."), ["während"]),
        ("nachdem", "Nach\u00addem er kam.", ["Nach\u00addem"]),
        ("parce que", "Parce qu’il pleut, parce que oui.", ["Parce qu’", "parce que"]),
        ("weil,da", "Da es regnet, weil es kalt ist.", ["Da", "weil"]),
        ("davon, dass", "Abgesehen davon, dass es davon kam.", ["davon, dass"]),
    ],
)
def test_forms_as_texts_have_them(file, form, text, found):
    assert [row["connective"] for row in rows_of(form, file, text)] == found


def test_the_context_survives_abbreviations_and_pieces(file, monkeypatch):
    monkeypatch.setattr("crfrank.discourse.corpus.pieces.PIECE_CHARACTERS", 40)
    sentence = "Nachdem Dr. Lang am 3. Mai kam, ging sie."
    text = f"Es war ein sehr kalter Tag.\n\n{sentence} Dann schlief sie lange und fest."
    (row,) = rows_of("nachdem", file, text)
    assert (row["previous"], row["sentence"]) == ("Es war ein sehr kalter Tag.", sentence)
    assert (row["id"], row["senses"]) == (f"{file}:29-36", "?")


def test_a_larger_sample_contains_the_smaller(file):
    text = "It rang since it left. " * 60

    def starts(**options):
        return [int(row["start"]) for row in rows_of("since", file, text, **options)]

    assert set(starts(sample=10)) < set(starts(sample=30)) < set(starts(sample=99))
    assert starts(sample=10) == sorted(starts(sample=10)) != starts(sample=10, seed=1)
    assert len(starts(sample=10)) == 10


def test_documents_of_conllu_have_distinct_ids(tmp_path):
    folder = write_files(tmp_path, {"a.conllu": invented_conllu(20)})
    uses = concordance("since", [folder, folder / "a.conllu"]).uses
    assert len({use.id for use in uses}) == len(uses) == 40
    assert all(use.sentence.count(".") == 1 for use in uses)


def test_a_model_proposes_and_decides_nothing(file, tagger):
    text = "Owls left and bells rang. Owls and bells left. Cafés closed so that owls slept."
    rows = rows_of("and,that", file, text, model=tagger, top=1)
    assert [row["proposed"] for row in rows] == ["Expansion.Conjunction", "none", CAUSE]
    assert [float(row["probability"]) > 0.43 for row in rows] == [True, False, True]
    assert rows[0]["sense_probability"] == rows[0]["P(set 1)"]
    assert {row["senses"] for row in rows} == {"?"}


def test_undecided_rows_teach_nothing(file, tmp_path):
    text = "".join(f"Owl {n} left since it rang since May. " for n in range(6))
    rows = rows_of("since", file, text)
    with pytest.raises(InputError, match="every row is undecided"):
        train_tagger(file.with_suffix(".csv"), parser="none")
    for row, senses in zip(rows, ["Cause", "none", "Time", "none", "Cause", "Time?"], strict=False):
        row["senses"] = senses
    with pytest.warns(Notice) as notices:
        for name, own in {"all": rows, "decided": rows[:5]}.items():
            sheet = save(own, tmp_path / "uses.csv")
            train_tagger(sheet, parser="none", lexicon="none").save(tmp_path / name)
    assert "7 of 12 rows are undecided" in str(notices[0].message)
    assert (tmp_path / "all").read_bytes() == (tmp_path / "decided").read_bytes()


@pytest.mark.parametrize("instances", ["uses.jsonl", "instances.csv"])
def test_undecided_rows_reach_predict_and_explain(run, file, tmp_path, monkeypatch, instances):
    monkeypatch.chdir(tmp_path)
    text = "".join(f"Owl {n} left since it rang. It is cold since owl {n} left. " for n in range(9))
    rows = rows_of("since", file, text)
    for row, senses in zip(rows, ["Cause", "Time"] * 3, strict=False):
        row["senses"] = senses
    save(rows, tmp_path / "uses.csv")
    save(rows[6:], tmp_path / "undecided.csv")

    def output(line):
        done = run(*line.split())
        assert done.status == 0, done.err
        return done.out

    output(f"connectives extract uses.csv --parser none --lexicon none -o {instances}")
    output("connectives extract undecided.csv --parser none --lexicon none -o new.jsonl")
    output(f"train {instances} -o model")
    for data, own in {instances: rows, "new.jsonl": rows[6:]}.items():
        predicted = list(map(json.loads, output(f"predict model {data}").splitlines()))
        assert [row["id"] for row in predicted] == [row["id"] for row in own]
        # Learnt as empty sets, the undecided rows would outvote the others.
        assert [row["labels"] for row in predicted] == [["Cause"], ["Time"]] * (len(own) // 2)
    assert "Time" in output(f"explain model {instances} --row {rows[-1]['id']}")


def test_a_row_is_found_after_its_sentence_was_corrected(file, tmp_path):
    rows = rows_of("as", file, "Teh owl left as it rang as planned.")
    rows[1] |= {"sentence": "The old owl left as it rang as planned.", "senses": "Manner"}
    (document,) = load_corpus(save(rows[1:], tmp_path / "uses.csv"), WITH_UNDECIDED)
    assert document.relations[0].connective == (7,)


def test_a_workbook_holds_text_and_no_formula(file, tmp_path):
    file.write_text("=1+1 as\x1b #N/A\uffff", encoding="utf-8")
    concordance("as", file).write(tmp_path / "uses.xlsx")
    header, row = load_workbook(tmp_path / "uses.xlsx").active.iter_rows()
    cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
    assert (cells["left"].value, cells["left"].data_type) == ("=1+1", "s")
    assert (cells["start"].value, cells["end"].value) == (5, 7)
    (document,) = load_corpus(tmp_path / "uses.xlsx", WITH_UNDECIDED)
    assert document.quote(document.undecided[0].connective) == "as"


def test_what_cannot_be_done_is_refused(file):
    file.write_text("So it goes.")
    with pytest.raises(InputError, match="name the word"):
        concordance(" ... ", file)
    with pytest.raises(InputError, match="also an input"):
        concordance("so", file).write(file)
    with pytest.warns(Notice, match="'since' is not in these texts"):
        assert not concordance("since", file).uses


@pytest.mark.parametrize("form", [None, "and,so that"])
def test_rows_are_selected_by_sense_and_by_attribute(tagger, tmp_path, form):
    text = "Cafés closed so that owls slept. Owls left and bells rang. " * 4
    write_files(tmp_path, {"a.csv": f"label,genre,text\nx,news,{text}\ny,novel,{text}"})
    write_tagged(tagger, tmp_path / "a.csv", tmp_path / "a.conllu")
    for name, model in {"a.csv": tagger, "a.conllu": None}.items():
        options = {"model": model, "sense": "cause", "where": "genre=novel", "sample": 3}
        concordance(form, tmp_path / name, **options).write(tmp_path / "out.csv")
        with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as stream:
            rows = list(csv.DictReader(stream))
        shown = [(r["connective"], r["proposed"], r["genre"], r["meta:label"]) for r in rows]
        assert shown == [("so that", CAUSE, "novel", "y")] * 3
        assert json.loads(rows[0]["sample"])["population"] == 4
        assert tagger.provenance.fingerprint in rows[0]["made_by"]


def test_a_corrected_table_from_tag_shows_no_recall(tagger, file, tmp_path):
    text = "Cafés closed so that owls slept. Owls left and bells rang."
    rows = [row | {"senses": CAUSE} for row in rows_of("so that", file, text, model=tagger)]
    write_tagged(tagger, file, tmp_path / "tagged.csv")
    scores = evaluate_on_corpora(tagger, tmp_path / "tagged.csv").to_json()["identification"]
    assert (scores["precision"], scores["recall"], scores["f1"]) == (1, None, None)
    assert evaluate_on_corpora(tagger, save(rows, tmp_path / "a.csv")).identification.recall == 1
