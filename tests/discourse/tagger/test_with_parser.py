"""Taggers that are trained on the public corpora, applied to raw text."""

import pytest

from crfrank import ConnectiveTagger, InputError, load_corpus
from crfrank.discourse.corpus.texts import Texts
from crfrank.discourse.evaluation import evaluate_tagger
from crfrank.discourse.tagger.streaming import tag_pieces
from crfrank.discourse.writers import writer_for
from tests.discourse.samples import ENGLISH, write_files

pytestmark = [
    pytest.mark.filterwarnings("ignore::crfrank.Notice"),
    pytest.mark.usefixtures("pipelines"),
]


def quoted(document):
    return [document.quote(relation.connective) for relation in document.relations]


def test_unseen_documents_of_pcc(german, pcc):
    assert evaluate_tagger(german, pcc[:20]).identification.f1 > 0.8


def test_a_modified_german_connective(german):
    assert quoted(german.tag_text("Sie ging, kurz nachdem er anrief.")) == ["nachdem"]


def test_a_model_of_a_treebank_tags_raw_text_too(corpora):
    documents = load_corpus("gum:train")[:60:3]
    tagger = ConnectiveTagger().fit(documents)
    assert [pipeline.syntax.parser for pipeline in tagger.pipelines] == [None, ENGLISH]
    assert quoted(tagger.tag_text("She left eleven minutes after he called.")) == ["after"]
    tagged = tagger.tag_text("It rained all week.\n\nI take the train instead of driving.")
    assert [tagged.quote(relation.arg1) for relation in tagged.relations] == ["I take the train"]


def test_unparsed_conllu_is_parsed_and_marked_on_the_right_word(german, tmp_path):
    forms = [("1-2", "Im"), *enumerate(["In", "dem", "Haus", "aber", "war", "es", "kalt", "."], 1)]
    lines = ["# newdoc", *(f"{number}\t{form}" + "\t_" * 8 for number, form in forms), ""]
    file = write_files(tmp_path, {"a.conllu": "\n".join(lines) + "\n"}) / "a.conllu"
    output = "".join(
        tag_pieces(german, Texts([file]).pieces(), writer_for("conllu").render)
    ).splitlines()
    changed = [new for old, new in zip(lines, output, strict=True) if old != new]
    assert [line.split("\t")[:2] for line in changed] == [["4", "aber"]]


@pytest.mark.parametrize("name", ["a.txt", "a.conllu"])
def test_text_in_another_language_is_refused(german, tmp_path, name):
    text = "It was cold, but they had a fire. " * 10
    if name == "a.conllu":
        text = "".join(f"{n}\t{w}" + "\t_" * 8 + "\n" for n, w in enumerate(text.split(), 1))
    file = write_files(tmp_path, {name: text}) / name
    with pytest.raises(InputError, match="seems to be English, but the model is for German"):
        list(tag_pieces(german, Texts([file]).pieces(), writer_for("jsonl").render))


def test_a_corpus_in_another_language_is_not_scored(german, tmp_path, run):
    german.save(tmp_path / "model")
    rows = "".join(f"It was {n} below but they had a fire.,but,Contrast\n" for n in range(10))
    file = write_files(tmp_path, {"a.csv": "sentence,connective,senses\n" + rows}) / "a.csv"
    assert "seems to be English" in run("connectives", "evaluate", tmp_path / "model", file).err


def test_learned_arguments_of_a_pair(german):
    tagged = german.tag_text("Es regnete. Je länger ich warte, desto müder werde ich.")
    (relation,) = tagged.relations
    arguments = tagged.quote(relation.arg1), tagged.quote(relation.arg2)
    assert arguments == ("müder werde ich", "länger ich warte")


def test_learned_arguments_beat_the_rules_on_unseen_documents(german, pcc):
    learned, ruled = (
        evaluate_tagger(tagger, pcc[:20]).sense_details.arguments["both"].exact
        for tagger in (german, german.without_learned_arguments())
    )
    assert learned > ruled
