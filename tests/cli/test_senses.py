import csv
import json
import re
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import pytest

from crfrank.discourse.senses.associations import Associations
from crfrank.formats.examples import example_file

EXPORT = Path(__file__).parents[1] / "discourse" / "corpus" / "readers" / "export.xml"
# The connective, its relations, and the verb that gives them away.
USES = [
    ("nachdem", 'rel1="Temporal" rel2="enable"', "essen"),
    ("nachdem", 'rel1="Temporal" rel2="enable"', "essen"),
    ("nachdem", 'rel1="Temporal"', "lesen"),
    ("nachdem", 'rel1="epistemic_cause" rel2="NULL"', "gähnen"),
    ("während", 'rel1="contrast" rel2="Temporal"', "warten"),
    ("während", 'rel1="contrast" rel2="Temporal"', "warten"),
    ("während", 'rel1="Temporal"', "singen"),
]


def write_export(path, uses):
    head, sentence, foot = re.split(r"(?s)(<sentence.*</sentence>)", EXPORT.read_text("utf-8"))
    sentences = [
        sentence.replace('"s1', f'"s{number}')
        .replace('"Nachdem"', f'"{word.title()}"')
        .replace('"nachdem"', f'"{word}"')
        .replace('rel1="Temporal" rel2="enable"', relations)
        .replace('"essen"', f'"{verb}"')
        for number, (word, relations, verb) in enumerate(islice(cycle(USES), uses), 1)
    ]
    path.write_text(head + "".join(sentences) + foot, encoding="utf-8")
    return path


def rows_of(markdown):
    lines = markdown.read_text(encoding="utf-8").split("\n\n")[1].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


def test_the_paper_from_export_xml(run, tmp_path):
    corpus = write_export(tmp_path / "tueba.xml", 49)
    status, out, err = run("connectives", "paper", corpus, "-o", tmp_path, "--jobs", 1)
    assert status == 0, err
    first, second, third, fourth = (rows_of(tmp_path / f"table{n}.md") for n in range(1, 5))
    assert first["instances"] == {"nachdem": "28", "während": "21"}
    assert first["Result"] == {"nachdem": "0.750", "während": ""}
    # Two thirds have both relations, and the others one of the two.
    assert second["most frequent set"]["Dice\\[1\\]"] == f"{2 / 3 + 1 / 3 * 2 / 3:.3f}"
    assert third["baseline (CRF)"]["evidence"] == "0.000"
    assert third["best (CRF)"]["evidence"] == third["best (greedy)"]["evidence"] == "1.000"
    assert float(fourth["base + head"]["evidence"]) > float(fourth["base"]["evidence"])
    assert "Only the primary relation" in out
    assert "association (no --associations)" in err
    assert "evidence" in (tmp_path / "figure2.svg").read_text(encoding="utf-8")


def test_the_paper_needs_enough_uses_for_its_folds(run, tmp_path):
    corpus = write_export(tmp_path / "tueba.xml", 7)
    status, _, err = run("connectives", "paper", corpus, "-o", tmp_path / "out")
    assert status == 1
    assert "4 uses of 'nachdem'" in err


def test_extracted_instances_can_be_cross_validated(run, tmp_path):
    file = tmp_path / "senses.jsonl"
    options = ["--connective", "während", "--sense-features", "base,adverbials", "-o", file]
    assert run("connectives", "extract", "examples", *options).status == 0
    first = json.loads(file.read_text(encoding="utf-8").splitlines()[0])
    assert (first["group"], first["labels"]) == ("s004", ["Comparison.contrast", "Temporal"])
    assert {"order:fronted", "tense:arg2=present"} <= set(first["features"])
    assert json.loads(run("cv", file, "--folds", 2, "--json").out)["n"] == 200


def test_rare_features_can_be_left_out(run):
    def counted(*options):
        out = run("connectives", "extract", "examples", "--sense-features", "head", *options).out
        return Counter(name for line in out.splitlines() for name in json.loads(line)["features"])

    everything = counted()
    assert min(everything.values()) == 1
    assert counted("--min-count", 3) == {name: n for name, n in everything.items() if n >= 3}


def test_associations_are_counted_and_become_features(run, tmp_path):
    counts = tmp_path / "counts.tsv"
    conllu = example_file("sentences.conllu")
    options = ["-o", counts, "--conjunctions", "Nachdem,während"]
    assert run("connectives", "associations", conllu, *options).status == 0
    assert Associations.read(counts).counts["nachdem", "arg2", "verlieren"] >= 1
    out = run("connectives", "extract", "examples", "--associations", counts).out
    assert "association:arg2-nachdem=q" in out.splitlines()[0]


def test_associations_from_raw_text(run, tmp_path):
    pytest.importorskip("de_core_news_md")
    text, counts = tmp_path / "text.txt", tmp_path / "counts.tsv"
    text.write_text("Es war ein Tag wie die anderen. Sie ging, weil es regnete.\n", "utf-8")
    assert run("connectives", "associations", text, "-o", counts).status == 0
    expected = {("weil", "arg1", "gehen"): 1, ("weil", "arg2", "regnen"): 1}
    assert Associations.read(counts).counts == expected
    status, _, err = run("connectives", "associations", text, "-o", counts, "--conjunctions", "ehe")
    assert status == 1
    assert "no clause starts with ehe" in err
    assert Associations.read(counts).counts == expected


def test_a_corrected_csv_trains_again(run, tmp_path):
    pytest.importorskip("de_core_news_md")
    text, sheet, model = (tmp_path / name for name in ("text.txt", "tagged.csv", "model"))
    text.write_text(
        "Er ging, nachdem sie „Nein“ gesagt hatte.\n\n"
        "Während sie las, während er schlief, fiel Schnee.\n",
        encoding="utf-8",
    )

    def train_and_tag(corpus):
        assert run("connectives", "train", corpus, "-o", model, "--lexicon", "none").status == 0
        assert run("connectives", "tag", model, text, "-o", sheet).status == 0
        with sheet.open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream))

    rows = train_and_tag("examples")
    assert [row["connective"] for row in rows] == ["nachdem", "Während", "während"]
    for row, senses in zip(rows, ["Zeit; Grund.Anlass", "Zeit", "none"], strict=True):
        row["senses"] = senses
    with sheet.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    again = [(row["connective"], row["senses"]) for row in train_and_tag(sheet)]
    assert again == [("nachdem", "Zeit; Grund.Anlass"), ("Während", "Zeit")]
