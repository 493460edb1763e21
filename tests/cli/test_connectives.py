import csv
import gzip
import io
import json

import lxml.html
import pytest

from crfrank import InputError, concordance, count_connectives, load, train_tagger
from crfrank.discourse.writers import write_tagged
from tests.discourse.conftest import invented, tagger  # noqa: F401
from tests.discourse.samples import CAUSE, LEXICON, invented_conllu, write_files

TEXT = "Cafés closed so that owls slept.\n"


@pytest.fixture
def folder(tmp_path, monkeypatch, tagger):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    tagger.save("model")
    files = {"corpus.conllu": invented_conllu(6, 1), "text.txt": TEXT, "lexicon.xml": LEXICON}
    return write_files(tmp_path, files)


@pytest.fixture
def connectives(run, folder):
    def connectives(line, status=0):
        done = run("connectives", *line.split())
        assert done.status == status, done.err
        return done.err if status else done.out

    return connectives


def test_from_a_corpus_to_the_connectives_of_a_text(connectives):
    connectives("train corpus.conllu --parser none --lexicon lexicon.xml -o new")
    record = json.loads(connectives("tag new text.txt"))
    assert record["document"] == "text.txt"
    assert (record["connective"], record["spans"]) == ("so that", [[13, 20]])
    assert record["senses"] == [CAUSE]
    assert 0.5 < record["probability"] <= 1


@pytest.mark.filterwarnings("ignore::crfrank.Notice")
@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("", {}),
        ("--features base,crosses --no-senses", {"features": "base,crosses", "senses": False}),
        ("--lexicon lexicon.xml --connective and", {"lexicon": "lexicon.xml", "connective": "and"}),
    ],
)
def test_python_trains_the_same_model(connectives, folder, options, keywords):
    connectives(f"train corpus.conllu --parser none -o command {options}")
    train_tagger("corpus.conllu", parser="none", **keywords).save("python")
    assert (folder / "python").read_bytes() == (folder / "command").read_bytes()


def test_python_tags_the_same_and_keeps_its_input(connectives, folder):
    write_tagged(load("model"), "text.txt", "python.csv")
    assert (folder / "python.csv").read_bytes().decode() == connectives(
        "tag model text.txt --to csv"
    )
    with pytest.raises(InputError, match="also an input"):
        write_tagged(load("model"), ["text.txt"], "text.txt")


def test_messages_name_keywords_in_python_and_flags_in_the_command(connectives):
    with pytest.raises(InputError, match='`l2=` does not apply to `learner="majority"`'):
        train_tagger("corpus.conllu", learner="majority", l2=1)
    message = connectives("train corpus.conllu --learner majority --l2 1 -o new", 1)
    assert "--l2 does not apply to --learner majority" in message


def test_evaluate_prints_all_three_scores(connectives):
    scores = json.loads(connectives("evaluate model corpus.conllu --json"))
    assert scores["identification"] == {"precision": 1, "recall": 1, "f1": 1, "support": 24}
    assert scores["senses"]["equal"][-1] == scores["end_to_end"]["f1"] == 1
    strict = json.loads(connectives("evaluate model corpus.conllu --json --threshold 0.999999"))
    assert strict["identification"]["recall"] == 0


@pytest.mark.parametrize(
    ("options", "f1", "support"),
    [
        ("--learner majority", 2 / 3, 24),
        ("--learner random-forest --features base", 1, 24),
        ("--features extended,crosses --per-group --no-prepositions", 1, 18),
        ("--learner bio", 2 / 3, 24),
        ("--test corpus.conllu --extra corpus.conllu --extra-weight 0.5", 1, 24),
    ],
)
def test_cv_runs_each_experiment(connectives, options, f1, support):
    line = f"cv corpus.conllu --folds 2 --lexicon none --no-senses --json {options}"
    scores = json.loads(connectives(line))["identification"]
    assert (scores["f1"], scores["support"]) == (pytest.approx(f1), support)


def test_cv_writes_a_report_and_a_curve(connectives):
    common = "cv corpus.conllu --folds 2 --lexicon none"
    assert "if … then" in connectives(f"{common} --learner majority --report report.html")
    page = lxml.html.parse("report.html")
    assert {mark.text for mark in page.iter("mark")} == {"since", "and"}
    curve = json.loads(connectives(f"{common} --no-senses --curve --plot curve.svg --json"))
    assert curve["sizes"] == [4, 4, 8, 8, 12]


def test_tag_reads_standard_input_and_gzip(connectives, folder, monkeypatch):
    content = invented_conllu(1, marked=False).encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    write_files(folder, {"in.conllu.gz": gzip.compress(content)})
    piped = connectives("tag model - --to conllu")
    assert piped.count("ConnSenses") == 4
    assert connectives("tag model in.conllu.gz --to conllu") == piped


@pytest.mark.parametrize("to", ["jsonl", "conllu", "csv", "html"])
def test_the_name_of_the_output_chooses_its_format(connectives, folder, to):
    write_files(folder, {"empty.txt": "", "blank.conllu": "# nothing\n"})
    connectives(f"tag model empty.txt text.txt blank.conllu -o out.{to}")
    printed = connectives(f"tag model empty.txt text.txt blank.conllu --to {to}")
    assert (folder / f"out.{to}").read_bytes().decode() == printed
    assert CAUSE in printed


def test_a_corrected_table_trains_again(connectives, folder):
    table = connectives("tag model text.txt --to csv").replace(CAUSE, "Purpose")
    write_files(folder, {"corrected.csv": table})
    connectives("train corrected.csv --parser none -o new")
    assert json.loads(connectives("tag new text.txt"))["senses"] == ["Purpose"]


def test_another_tag_set_is_refused_unless_it_is_set_aside(connectives, folder):
    write_files(folder, {"other.conllu": invented_conllu(1).replace("NNS", "Subst")})
    message = connectives("tag model other.conllu", 1)
    assert "other.conllu: " in message
    assert "of its tags (Subst) are unknown" in message
    assert "so that" in connectives("tag model other.conllu --reparse")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tag model text.txt -o text.txt", "also an input"),
        ("tag model . -o text.txt", "also an input"),
        ("tag model text.txt -o model", "also an input"),
        ("train corpus.conllu -o corpus.conllu", "also an input"),
        ("train corpus.conllu --lexicon lexicon.xml -o lexicon.xml", "also an input"),
        ("cv corpus.conllu --report corpus.conllu", "must end in .html"),
        ("tag model text.txt -o x.ann", "not .ann"),
        ("tag model text.txt -o x.ann.gz", "not .ann"),
        ("tag model text.txt -o x.PDF", "not .pdf"),
        ("tag model missing.txt", "missing.txt: no such file"),
        ("tag text.txt text.txt", "not a crfrank model"),
        ("train text.txt -o new", "not a corpus in a known layout"),
        ("train corpus.conllu --gold-trees -o new", "no annotated constituent trees"),
        ("cv corpus.conllu --learner majority --features base", "does not apply"),
        ("cv corpus.conllu --plot curve.svg", "needs --curve"),
    ],
)
def test_mistakes_get_a_message_and_change_no_file(connectives, folder, line, message):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert message in connectives(line, 1)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("sense", "expected"),
    [("Mine", "Mine"), ("Expansion + Mine", "Expansion Mine"), ("Expansion.Mine", CAUSE)],
)
def test_a_corpus_beside_a_spreadsheet_keeps_to_its_taxonomy(connectives, folder, sense, expected):
    write_files(folder, {"own.csv": f"sentence,connective,senses\nOwls ate but slept.,but,{sense}"})
    connectives("train corpus.conllu own.csv --parser none --lexicon lexicon.xml -o new")
    record = json.loads(connectives("tag new text.txt"))
    assert (record["connective"], sorted(record["senses"])) == ("so that", expected.split())


def test_office_files_are_neither_read_as_text_nor_feigned(connectives, folder):
    write_files(folder, {"a.RTF": r"{\rtf1 " + TEXT + "}"})
    assert "save or export it as a .txt file" in connectives("tag model a.RTF", 1)
    assert "not .docx" in connectives("tag model text.txt -o found.docx", 1)
    assert not (folder / "found.docx").exists()


def test_ranked_senses_agree_in_every_format(connectives):
    assert "ranked" not in json.loads(connectives("tag model text.txt"))
    record = json.loads(connectives("tag model text.txt --top 2"))
    best, second = record["ranked"]
    assert best == {"senses": [CAUSE], "probability": record["sense_probability"]}
    assert record["marginals"][second["senses"][0]] == second["probability"] < best["probability"]
    table = connectives("tag model text.txt --top 9 --to csv").removeprefix("\ufeff")
    (row,) = csv.DictReader(io.StringIO(table))
    assert (row["set 2"], row["set 9"]) == (*second["senses"], "")
    assert float(row["P(set 1)"]) == float(row[f"P({CAUSE})"]) == best["probability"]
    ranked = f"ConnRanked={CAUSE}:{best['probability']:.4f},{second['senses'][0]}:"
    assert ranked in connectives("tag model text.txt --top 2 --to conllu")
    assert second["senses"][0] in connectives("tag model text.txt --top 2 --to html")


def test_marked_connectives_are_kept_and_no_others_sought(connectives, folder):
    rows = [[n, word, *"_" * 8] for n, word in enumerate(TEXT.split(), 1)]
    rows[4][9] = "Conn=B-conn"
    write_files(folder, {"a.tok": "".join("\t".join(map(str, row)) + "\n" for row in rows)})
    record = json.loads(connectives("tag model a.tok --keep-connectives"))
    assert (record["connective"], record["probability"]) == ("owls", None)
    assert record["senses"]
    lines = connectives("tag model a.tok --keep-connectives --to conllu")
    assert (lines.count("Conn=B-conn|ConnSenses="), lines.count("Conn=")) == (1, 1)
    assert "--keep-connectives needs" in connectives("tag model text.txt --keep-connectives", 1)


@pytest.mark.parametrize("option", ["--top 2", "--keep-connectives"])
def test_a_model_without_senses_refuses_what_needs_them(connectives, option):
    connectives("train corpus.conllu --parser none --lexicon none --no-senses -o new")
    assert "trained without senses" in connectives(f"tag new corpus.conllu {option}", 1)


def test_python_lists_and_counts_the_same(connectives, folder):
    connectives("concordance and corpus.conllu --sample 5 --model model -o command.csv")
    concordance("and", "corpus.conllu", sample=5, model=load("model")).write("python.csv")
    assert (folder / "python.csv").read_bytes() == (folder / "command.csv").read_bytes()
    connectives("count model corpus.conllu text.txt -o command.csv --plot counts.svg")
    count_connectives(load("model"), ["corpus.conllu", "text.txt"]).write("python.csv")
    assert (folder / "python.csv").read_bytes() == (folder / "command.csv").read_bytes()
    assert CAUSE in (folder / "counts.svg").read_text("utf-8")


def test_a_written_folder_is_read_back_as_a_corpus(connectives, folder):
    pytest.importorskip("en_core_web_sm", reason="needs spaCy's English pipeline")
    (folder / "out").mkdir()
    connectives("tag model text.txt --to pdtb -o out")
    assert json.loads(connectives("evaluate model out --json"))["end_to_end"]["f1"] == 1


def test_formats_of_several_files_need_a_folder(connectives):
    assert "name a folder with --output" in connectives("tag model text.txt --to brat", 1)
    assert "is not a folder" in connectives("tag model text.txt --to brat -o model", 1)
    assert "name a .xlsx file" in connectives("tag model text.txt --to xlsx", 1)
