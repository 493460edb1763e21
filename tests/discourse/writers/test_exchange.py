"""What `tag` writes for other tools: each format by its own rules, and read back."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from crfrank import InputError, Notice, load_corpus
from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.text.document import Relation
from crfrank.discourse.text.tokenising import tokenise
from crfrank.discourse.writers import write_tagged, writer_for
from tests.discourse.samples import CAUSE, CONDITION, invented_conllu, write_files

TOKENS = CorpusOptions(parser="none")
FOLDERS = ["pdtb", "conll2016", "brat", "rels"]
TEXT = "Cafés | closed so that\r\nowls\r\nslept.\r\n\r\nIf it rains then go."
SENSES = (CAUSE, "Temporal.Synchronous", "Eigene Klasse.Ü")
RELATIONS = [
    Relation((3, 4), SENSES, (0, 1, 2), (5, 6), 0.9, 0.5),
    Relation((8, 11), (CONDITION,), (12,), (9, 10)),
]


def save(to, output, text=TEXT, relations=RELATIONS, name="a.txt"):
    writer = writer_for(to, sorted({s for relation in relations for s in relation.senses} | {"A"}))
    piece = Piece(name, replace(tokenise(name, text), relations=relations), 0)
    writer.save([writer.render(piece)], output, ["a.txt"])
    return output


def readings(documents):
    return [(r.connective, r.senses, r.arg1, r.arg2) for d in documents for r in d.relations]


@pytest.mark.parametrize("to", ["pdtb", "conll2016", "brat"])
@given(st.data())
def test_any_relations_are_read_back(tmp_path_factory, to, data):
    pieces = st.sampled_from(["so ", "Café\r\n", "|", "\t\U0001f600 ", ".\r\r", "a\u2028", "1\x0c"])
    text = "So " + "".join(data.draw(st.lists(pieces)))
    tokens = st.sets(st.integers(0, len(tokenise("", text)) - 1), min_size=1).map(sorted).map(tuple)
    senses = st.lists(st.sampled_from([CAUSE, CONDITION, "Temporal.Synchronous"]), unique=True)
    relations = [
        Relation(words, tuple(data.draw(senses.filter(bool))), data.draw(tokens), data.draw(tokens))
        for words in sorted(data.draw(st.sets(tokens, min_size=1, max_size=3)))
    ]
    (read,) = load_corpus(save(to, tmp_path_factory.mktemp(to), text, relations), TOKENS)
    assert (read.name, read.relations, read.unaligned) == ("a", relations, [])


@pytest.mark.parametrize("to", FOLDERS)
@pytest.mark.parametrize("source", ["in.conllu", "in.txt"])
def test_a_long_document_is_whole_again(tagger, tmp_path, monkeypatch, to, source):
    text = "Cafés closed so that owls slept.\r\n\r\nOwls left and bells rang. " * 9
    one_document = re.sub("# newdoc.*\n", "", invented_conllu(3, 1, False))
    parsed = "".join(b + "\n\n" for b in one_document.split("\n\n") if "\tIf\t" not in b)
    write_files(tmp_path, {"in.txt": text, "in.conllu": parsed})
    write_tagged(tagger, tmp_path / source, tmp_path / "whole", to=to)
    monkeypatch.setattr("crfrank.discourse.corpus.pieces.PIECE_CHARACTERS", 150)
    monkeypatch.setattr("crfrank.discourse.corpus.pieces.PIECE_TOKENS", 20)
    write_tagged(tagger, tmp_path / source, tmp_path / "cut", to=to, jobs=1)
    whole, cut = (load_corpus(tmp_path / name, TOKENS) for name in ("whole", "cut"))
    assert len(whole) == len(cut) == 1 and cut[0].text == whole[0].text
    assert [r[:2] for r in readings(cut)] == [r[:2] for r in readings(whole)]
    assert len(readings(cut)) == (18 if source == "in.txt" else 9)


def test_pipe_files_have_the_fields_of_pdtb_3(tmp_path):
    save("pdtb", tmp_path)
    raw = (tmp_path / "raw/00/a").read_bytes().decode()
    first, more, second = (tmp_path / "gold/00/a").read_text("utf-8").splitlines()
    assert first == (
        f"Explicit|15..22||||||so that|{CAUSE}|Temporal.Synchronous|||||0..14||||||23..33"
        "|||||||||||15..22|crfrank|"
    )
    assert (raw[15:22], raw[23:33]) == ("so that", "owls\nslept")
    assert more.split("|")[8:10] == ["Eigene Klasse.Ü", ""]
    assert second.split("|")[1] == "36..38;48..52" and second.count("|") == 33


def test_conll2016_has_a_corpus_and_a_system_output(tmp_path):
    save("conll2016", tmp_path)
    gold, system = (
        list(map(json.loads, (tmp_path / name).read_text().splitlines()))
        for name in ("relations.json", "output.json")
    )
    assert gold[1]["Connective"] == {
        "CharacterSpanList": [[36, 38], [48, 52]],
        "RawText": "If then",
        "TokenList": [[36, 38, 8, 1, 0], [48, 52, 11, 1, 3]],
    }
    assert [line["Sense"] for line in system] == [[CAUSE], ["Contingency.Condition"]]
    assert system[1]["Arg2"] == {"TokenList": [9, 10]}
    assert [(line["DocID"], line["ID"]) for line in system] == [("a", 0), ("a", 1)]
    with pytest.warns(Notice, match="no English sense for 'Zeit'"):
        save("conll2016", tmp_path / "own", relations=[Relation((3,), ("Zeit",))])


def test_conll2016_keeps_a_parse(tagger, tmp_path):
    write_files(tmp_path, {"in.conllu": invented_conllu(2)})
    write_tagged(tagger, tmp_path / "in.conllu", tmp_path / "out", to="conll2016")
    given, read = (load_corpus(tmp_path / name) for name in ("in.conllu", "out"))
    for field in ("name", "words", "tags", "heads", "deprels", "sentence_starts"):
        assert [getattr(d, field) for d in read] == [getattr(d, field) for d in given]


def test_conll2016_is_tagged_in_the_tasks_own_tokens(tagger, tmp_path):
    task = write_files(tmp_path / "task", {"in.conllu": invented_conllu(2)})
    write_tagged(tagger, task / "in.conllu", task / "data", to="conll2016")
    write_tagged(tagger, task / "data", tmp_path / "out", to="conll2016")
    given, found = (load_corpus(folder) for folder in (task / "data", tmp_path / "out"))
    assert [(d.name, d.words, d.heads) for d in found] == [
        (d.name, d.words, d.heads) for d in given
    ]
    assert readings(found) == readings(given) != []


def test_disrpt_has_units_in_text_order_and_bare_marks(tmp_path):
    folder = save("rels", tmp_path / "out")
    header, first, second = (folder / "out.rels").read_text("utf-8").splitlines()
    row = dict(zip(header.split("\t"), second.split("\t"), strict=True))
    assert list(row.values())[:5] == ["a", "9-12", "13", "If it rains then", "go"]
    assert list(row.values())[-4:] == ["1>2", "explicit", CONDITION.lower(), "condition"]
    assert (row["s1_toks"], row["unit2_sent"]) == ("9-14", "If it rains then go .")
    assert first.endswith(f"{CAUSE.lower()};temporal.synchronous;Eigene Klasse.Ü\tcausal")
    lines = (folder / "out.tok").read_text("utf-8").splitlines()
    assert lines[0] == "# newdoc id = a"
    assert lines[5] == "5\tthat\t_\t_\t_\t_\t_\t_\t_\tConn=I-conn"
    assert save("tok", tmp_path / "a.tok").read_text("utf-8").splitlines() == lines
    # The marks have no gaps, so "then" comes back on its own.
    assert readings(load_corpus(folder / "out.rels", TOKENS)) == [
        ((3, 4), SENSES, (0, 1, 2), (5, 6)),
        ((8,), (CONDITION,), (12,), (9, 10, 11)),
        ((11,), (), (), ()),
    ]


@pytest.mark.parametrize(
    ("sense", "label"),
    [
        ("repetition", "reformulation"),
        ("expansion.correction", "contrast"),
        ("Contingency.Negative-cause.NegResult", "causal"),
    ],
)
def test_senses_get_the_labels_of_disrpts_own_mapping(tmp_path, sense, label):
    folder = save("rels", tmp_path / "out", relations=[replace(RELATIONS[0], senses=(sense,))])
    assert (folder / "out.rels").read_text("utf-8").split()[-1] == label


def test_rows_of_rels_find_their_own_connective_among_nested_ones(tmp_path):
    relations = [
        Relation((2,), ("But",), (0, 1), (3, 4, 5, 6, 7, 8, 9, 10)),
        Relation((3,), ("When",), (6, 7, 8, 9, 10), (4, 5)),
        Relation((7,), ("Also",), (0, 1), (6, 8)),
        Relation((9,), ("Because",), (6, 7, 8), (10,)),
    ]
    text = "It rang but when it rained we also left because tired"
    (read,) = load_corpus(save("rels", tmp_path / "out", text, relations), TOKENS)
    assert read.relations == relations


def test_arg2_of_rels_is_the_unit_with_the_connective_whatever_dir_says(tmp_path):
    relations = [
        Relation((0,), (CAUSE,), (4, 5), (1, 2)),
        Relation((3,), ("Contingency.Cause.Result",), (0, 1, 2), (4, 5)),
    ]
    file = save("rels", tmp_path / "out", "Because it rained so we stayed", relations) / "out.rels"
    file.write_text(file.read_text().replace("1>2", "1<2"))
    assert load_corpus(file, TOKENS)[0].relations == relations


def test_rels_without_types_give_a_note(tmp_path):
    file = save("rels", tmp_path / "out") / "out.rels"
    file.write_text(file.read_text("utf-8").replace("\texplicit\t", "\t_\t"), "utf-8")
    with pytest.warns(Notice, match="does not say which relations are explicit"):
        load_corpus(file, TOKENS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\t9-12\t", "\t9-99\t", "rels:3: '9-99' is no range"),
        ("\t9-12\t", "\t10-12\t", "rels:3: out.tok has other words"),
        ("\na\t9", "\nb\t9", "rels:3: out.tok has no document 'b'"),
        ("\tcondition", "", "rels:3: this row has 14 cells"),
    ],
)
def test_rels_that_do_not_fit_are_refused(tmp_path, old, new, message):
    file = save("rels", tmp_path / "out") / "out.rels"
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        load_corpus(file.parent, TOKENS)


def test_disrpt_gives_the_senses_of_the_corpus_that_it_was_made_from(corpora):
    def senses(corpus):
        return {
            re.sub(r"\W", "", d.text[: d.spans[r.connective[0]][1]].lower())[-22:]: set(r.senses)
            for d in load_corpus(corpus, TOKENS)
            for r in d.relations
            if r.senses
        }

    read, original = senses("disrpt"), senses("ted-mdb:English")
    shared = read.keys() & original.keys()
    assert len(shared) > 280 and all(read[place] == original[place] for place in shared)


def test_brat_quotes_each_fragment_and_declares_each_value(tmp_path):
    save("brat", tmp_path)
    lines = (tmp_path / "a.ann").read_text("utf-8").splitlines()
    assert lines[:2] == ["T1\tConnective 15 22\tso that", f"A1\tSense T1 {CAUSE}"]
    assert "T3\tArgument 23 27;28 33\towls slept" in lines
    assert "R2\tArg2 Arg1:T1 Arg2:T3" in lines
    configuration = (tmp_path / "annotation.conf").read_text("utf-8")
    declared = dict(re.findall(r"(\w+)\tArg:Connective, Value:(\S+)\n", configuration))
    used = [line.split()[1::2] for line in lines if line[0] == "A"]
    assert len(used) == 4 and all(value in declared[name].split("|") for name, value in used)
    assert load_corpus(tmp_path, TOKENS)[0].relations[0].senses == SENSES


BY_HAND = """T1\tConn 8 15\tbecause
T2\tClause 0 7\tIt rang
T3\tClause 16 23\tit left
T4\tPerson 0 2\tIt
E1\tConn:T1 Arg1:T2
R1\targ2 Arg1:T3 Arg2:E1\t
A1\tSense2 E1 Temporal
A2\tsense E1 contingency.cause.reason
A3\tChecked T1
#1\tAnnotatorNotes T1\tsure?
"""


@pytest.mark.parametrize("text", ["It rang because it left", "It rang\r\nbecause it left"])
def test_brat_as_people_annotate(tmp_path, text):
    write_files(tmp_path, {"a.txt": text, "a.ann": BY_HAND, "b.txt": "so " * 300, "b.ann": ""})
    with pytest.warns(Notice, match="b.ann: no connective is marked"):
        read = load_corpus(tmp_path, TOKENS)
    assert readings(read) == [((2,), (CAUSE, "Temporal"), (0, 1), (3, 4))] and len(read) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("8 15", "9 16", "ann:1: a.txt has other words"),
        ("0 7", "0-7", "ann:2: '0-7' is no span"),
        ("Arg1:T2", "Arg1:T9", "ann:5: no annotation has the id 'T9'"),
        ("T4\t", "T3\t", "ann:4: line 3 has the id T3 too"),
        ("T4\t", "T4 ", "ann:4: a line of brat"),
        ("Conn", "Marker", "no annotation has the type Connective"),
    ],
)
def test_damaged_brat_is_refused(tmp_path, old, new, message):
    write_files(tmp_path, {"a.txt": "It rang because it left", "a.ann": BY_HAND.replace(old, new)})
    with pytest.raises(InputError, match=message):
        load_corpus(tmp_path, TOKENS)


def test_a_workbook_has_the_arguments_and_is_a_corpus(tmp_path):
    header, row, _ = load_workbook(save("xlsx", tmp_path / "a.xlsx")).active.values
    record = dict(zip(header, row, strict=True))
    assert (record["arg1"], record["arg2"]) == ("Cafés | closed", "owls slept")
    assert (record["probability"], record["sense_probability"]) == (0.9, 0.5)
    read = load_corpus(tmp_path / "a.xlsx", TOKENS)
    assert [r[:2] for r in readings(read)] == [((3, 4), SENSES), ((0, 3), (CONDITION,))]


def test_a_folder_loses_nothing_and_gets_all_files_or_none(tagger, tmp_path):
    text = "Cafés closed so that owls slept."
    write_files(tmp_path, {"in/x/a.txt": text, "in/y/a.txt": text, "in/z.txt": text})
    for _ in range(2):
        write_tagged(tagger, tmp_path / "in", tmp_path / "out", to="brat")
    assert {file.stem for file in tmp_path.glob("out/*.ann")} == {"x_a", "y_a", "z"}
    (tmp_path / "out/x_a.ann").unlink()
    (tmp_path / "out/z.ann").write_text("corrected")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=r"z\.ann: this file is in the way"):
        write_tagged(tagger, tmp_path / "in", tmp_path / "out", to="brat")
    assert sorted(tmp_path.rglob("*")) == before
    assert (tmp_path / "out/z.ann").read_text() == "corrected"


def test_a_name_from_a_file_cannot_leave_the_folder(tmp_path):
    save("pdtb", tmp_path / "out", name="../../x")
    files = {file.parent for file in tmp_path.rglob("*") if file.is_file()}
    assert files == {tmp_path / "out/raw/00", tmp_path / "out/gold/00"}
