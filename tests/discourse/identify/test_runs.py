import json
from dataclasses import replace

import pytest

from crfrank import ConnectiveTagger, InputError, Notice, load
from crfrank.discourse.identify.runs import RunIdentifier
from crfrank.discourse.lexicon import Entry, Lexicon, in_language
from crfrank.discourse.text.document import Relation
from tests.discourse.samples import CAUSE, CONJUNCTION, invented_conllu, plain


def test_a_model_needs_neither_parser_nor_lexicon(tiny_encoder, tmp_path, run, monkeypatch):
    monkeypatch.setattr("crfrank.discourse.lexicon.find", lambda name: None)
    corpus, model, text = (tmp_path / name for name in ("corpus.conllu", "model", "text.txt"))
    corpus.write_text(invented_conllu(30), "utf-8")
    text.write_text("owls left so that bells rang. trains closed.", "utf-8")
    options = ["--learner", "runs", "--encoder", tiny_encoder, "--l2", 0.01]
    assert not run("connectives", "train", corpus, "-o", model, *options).status
    found = map(json.loads, run("connectives", "tag", model, text).out.splitlines())
    assert [(row["connective"], row["senses"]) for row in found] == [("so that", [CAUSE])]


@pytest.fixture(scope="module")
def multilingual(tiny_encoder, tmp_path_factory):
    """It was trained on "en", in which "parce" is a whole connective."""
    listed = {
        ("en", "parce"): CAUSE,
        ("en", "and"): CONJUNCTION,
        ("fr", "parce qu'"): CAUSE,
        ("it", "parce"): CONJUNCTION,
    }
    entries = {in_language(*key): Entry(senses=(sense,)) for key, sense in listed.items()}
    identifier = RunIdentifier(encoder=tiny_encoder, lexicon=Lexicon("three", entries), l2=0.01)
    documents = [
        replace(
            plain(f"{noun} left {form} qu' il rang .", language="en"),
            name=f"{noun} {form}",
            relations=[Relation((2,), (listed["en", form],))],
        )
        for noun in ("owls", "bells", "trains", "we", "some", "few", "most", "two")
        for form in ("parce", "and")
    ]
    file = tmp_path_factory.mktemp("runs") / "model"
    ConnectiveTagger(identifier, identifier.sense_model()).fit(documents).save(file)
    return file


def found_in(text, model, language):
    document = load(model, language=language).tag_text(text, top=1)
    return {document.quote(r.connective): r.marginals for r in document.relations}


@pytest.mark.parametrize("apostrophe", "'’ʼ")
@pytest.mark.parametrize("language", ["fr", "FR", "fr-CA", "fr_FR.UTF-8"])
def test_the_language_s_lexicon_completes_a_connective(multilingual, language, apostrophe):
    found = found_in(f"owls left parce qu{apostrophe}il rang.", multilingual, language)
    assert list(found) == [f"parce qu{apostrophe}"]


def test_the_language_s_lexicon_bears_on_the_senses(multilingual):
    english, italian = (
        found_in("we left parce qu'il rang.", multilingual, c) for c in ("en", "it")
    )
    assert italian["parce"][CONJUNCTION] > 1.5 * english["parce"][CONJUNCTION]


@pytest.mark.parametrize(("language", "cause"), [(None, "is not given"), ("pl", "'pl' has none")])
def test_no_other_language_s_lexicon_is_used(multilingual, language, cause):
    with pytest.warns(Notice, match=f"{cause}; the model has those of en, fr, it"):
        assert list(found_in("owls left parce qu'il rang.", multilingual, language)) == ["parce"]


def test_the_commands_take_the_language(multilingual, tmp_path, run):
    (text := tmp_path / "text.txt").write_text("owls left parce qu'il rang.")
    tag = "connectives", "tag", multilingual, text
    assert json.loads(run(*tag, "--language", "fr").out)["connective"] == "parce qu'"
    assert "--language takes a code such as" in run(*tag, "--language", "French").err
    listed = run(
        "connectives", "concordance", "parce", text, "--model", multilingual, "--language", "it"
    )
    assert (listed.status, "lexicon" in listed.err) == (0, False)


def test_text_without_words_has_no_connective(multilingual):
    assert [found_in(text, multilingual, "fr") for text in ("", " ", "...")] == [{}] * 3


def test_a_tagger_of_one_language_refuses_another(tagger, tmp_path):
    tagger.save(tmp_path / "model")
    assert load(tmp_path / "model", language="en-GB").language == "en"
    with pytest.raises(InputError, match="this model is for 'en', not 'fr'"):
        load(tmp_path / "model", language="fr")


def test_single_judged_words_cannot_train_it(tiny_encoder):
    partial = replace(plain("it rang as we left .", (2,)), exhaustive=False)
    with pytest.raises(InputError, match="all their connectives marked"):
        RunIdentifier(encoder=tiny_encoder).fit([partial])
