"""Everything that needs a spaCy pipeline: parsing, raw text and the component."""

import pickle
from unicodedata import normalize

import pytest

from crfrank import ConnectiveTagger, InputError, load_corpus
from crfrank.discourse.evaluation import evaluate_tagger
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.lexicon import read_lexicon
from crfrank.discourse.tagger.streaming import tag_files
from crfrank.discourse.text.parsing import Parser
from crfrank.discourse.writers import writer_for
from tests.discourse.samples import plain, write_files

spacy = pytest.importorskip("spacy", reason="needs the text extra")
pytestmark = pytest.mark.filterwarnings("ignore::crfrank.Notice")
GERMAN, ENGLISH = "de_core_news_md", "en_core_web_sm"


@pytest.fixture(scope="module", autouse=True)
def pipelines():
    if not (Parser(GERMAN).version and Parser(ENGLISH).version):
        pytest.skip(f"needs {GERMAN} and {ENGLISH}")


@pytest.fixture(scope="module")
def pcc(corpora):
    return load_corpus("pcc")


@pytest.fixture(scope="module")
def german(pcc):
    return ConnectiveTagger(CandidateIdentifier(lexicon=read_lexicon("dimlex"))).fit(pcc[20:])


def quoted(document):
    return [document.quote(relation.connective) for relation in document.relations]


def test_a_parse_keeps_the_tokens_and_comes_from_the_cache_next_time(monkeypatch, tmp_path):
    monkeypatch.setenv("CRFRANK_CACHE", str(tmp_path))
    document = plain("She left . He stayed .", (0,))
    (parsed,) = Parser(ENGLISH).parse([document])
    assert (parsed.heads, parsed.tags[:2]) == ([1, -1, 1, 4, -1, 4], ["PRP", "VBD"])
    assert (parsed.words, parsed.relations) == (document.words, document.relations)
    monkeypatch.delattr(Parser, "nlp")
    assert vars(Parser(ENGLISH).parse([document])[0]) == vars(parsed)


def test_the_way_a_text_is_saved_does_not_change_its_parse():
    clean = "Während es regnete, blieb sie zu Hause.\n\nDanach ging sie."
    saved = normalize("NFD", clean).replace("\n", "\r\n").replace(" ", " \u00a0") + "\r\n"
    first, second = Parser(GERMAN).parse_texts("ab", [clean, saved])
    assert (first.words, first.heads, first.tags) == (second.words, second.heads, second.tags)
    assert [normalize("NFC", saved[start:end]) for start, end in second.spans] == first.words


def test_only_a_spacy_pipeline_is_imported():
    with pytest.raises(InputError, match="pipeline numpy is not installed"):
        Parser("numpy").parse_texts(["a"], ["Text."])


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
    output = "".join(tag_files(german, [file], writer_for("conllu").render)).splitlines()
    changed = [new for old, new in zip(lines, output, strict=True) if old != new]
    assert [line.split("\t")[:2] for line in changed] == [["4", "aber"]]


@pytest.mark.parametrize("name", ["a.txt", "a.conllu"])
def test_text_in_another_language_is_refused(german, tmp_path, name):
    text = "It was cold, but they had a fire. " * 10
    if name == "a.conllu":
        text = "".join(f"{n}\t{w}" + "\t_" * 8 + "\n" for n, w in enumerate(text.split(), 1))
    file = write_files(tmp_path, {name: text}) / name
    with pytest.raises(InputError, match="seems to be English, but the model is for German"):
        list(tag_files(german, [file], writer_for("jsonl").render))


def test_a_corpus_in_another_language_is_not_scored(german, tmp_path, run):
    german.save(tmp_path / "model")
    rows = "".join(f"It was {n} below but they had a fire.,but,Contrast\n" for n in range(10))
    file = write_files(tmp_path, {"a.csv": "sentence,connective,senses\n" + rows}) / "a.csv"
    assert "seems to be English" in run("connectives", "evaluate", tmp_path / "model", file).err


def test_the_component_agrees_with_the_tagger(german, tmp_path):
    import crfrank.discourse.tagger.component  # noqa: F401 (an installed crfrank has an entry point)

    german.save(tmp_path / "model")
    nlp = spacy.load(GERMAN, exclude=["ner"])
    nlp.add_pipe("crfrank_connectives", config={"model": str(tmp_path / "model")})
    text = "\nEs regnete.\n\nSie blieb zu Hause, weil sie fror."
    doc, empty = nlp.pipe([text, " "])
    (relation,) = german.tag_text(text).relations
    (span,) = doc.spans["connectives"]
    assert (span.text, span.label_) == ("weil", *relation.senses)
    assert [doc[token].text for token in doc._.connectives[0]["arg2"]] == ["sie", "fror"]
    assert empty._.connectives == []
    untidy = nlp("Es regnete, so\ndass sie fror. Sie blieb zu Hause, we\u00adil sie fror.")
    assert [span.text for span in untidy.spans["connectives"]] == ["so\ndass", "we\u00adil"]
    assert spacy.tokens.Doc(nlp.vocab).from_bytes(doc.to_bytes()).spans["connectives"]


def test_a_saved_pipeline_needs_no_model_file(tagger, tmp_path):
    import crfrank.discourse.tagger.component  # noqa: F401

    tagger.save(tmp_path / "model")
    nlp = spacy.blank("en")
    nlp.add_pipe("crfrank_connectives", config={"model": str(tmp_path / "model"), "top": 2})
    (tmp_path / "model").unlink()
    nlp.to_disk(tmp_path / "pipeline")
    empty = spacy.util.load_model_from_config(nlp.config)
    text = "Cafés closed so that owls slept."
    with pytest.raises(FileNotFoundError, match="model"):
        empty(text)
    (expected,) = nlp(text)._.connectives
    assert len(expected["ranked"]) == 2
    assert expected["marginals"][expected["senses"][0]] == pytest.approx(
        expected["sense_probability"]
    )
    copies = spacy.load(tmp_path / "pipeline"), empty.from_bytes(nlp.to_bytes())
    for restored in (*copies, pickle.loads(pickle.dumps(nlp))):
        spacy.tokens.Doc.remove_extension("connectives")  # as in a new process
        assert restored(text)._.connectives == [expected]


def test_a_sentence_past_the_limit_does_not_reach_the_parser():
    with pytest.raises(InputError, match="10,001 is past the limit"):
        Parser(ENGLISH).parse([plain("so " * 10_001)])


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
