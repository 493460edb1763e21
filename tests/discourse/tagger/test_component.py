import pickle

import pytest

from tests.discourse.samples import GERMAN

spacy = pytest.importorskip("spacy", reason="needs the text extra")
pytestmark = [
    pytest.mark.filterwarnings("ignore::crfrank.Notice"),
    pytest.mark.usefixtures("pipelines"),
]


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
