import json
import sys
from pathlib import Path

import pytest

from crfrank import InputError, Notice, load
from crfrank.discourse import ready
from crfrank.discourse.features.vectors import Mention, in_sentence
from crfrank.discourse.lexicon.taxonomies import PDTB3
from crfrank.discourse.ready.recipes import READY
from crfrank.encoder.vectors import Encoder
from tests.discourse.samples import CAUSE, LEXICON, invented_conllu, plain

TAG = ("connectives", "tag", "--parser", "none")
WRITTEN = f"""sentence,connective,senses
owls left while bells rang .,while,Comparison.Contrast; Expansion.Conjunction
trains left since bells rang .,since,{CAUSE}
"""


@pytest.fixture
def fetched(tmp_path, monkeypatch):
    """The names that get fetched. Small invented files stand in for all the English data."""
    names = []

    def fetch(name):
        names.append(name)
        Path("corpora", name).mkdir(parents=True)
        file, text = ("train.conllu", invented_conllu()) if name == "gum" else ("a.xml", LEXICON)
        Path("corpora", name, file).write_text(text, "utf-8")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CRFRANK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("crfrank.corpora.locate.homes", lambda: [tmp_path / "corpora"])
    monkeypatch.setattr("crfrank.discourse.corpus.example_file", lambda name: tmp_path / "own")
    monkeypatch.setattr(ready, "fetch", fetch)
    Path("own").mkdir()
    Path("own/en.csv").write_text(WRITTEN)
    Path("text.txt").write_text("bells rang since owls left.")
    return names


def test_first_use_fetches_and_trains_and_the_second_does_neither(run, fetched):
    first, second = (run(*TAG, "en-light", "text.txt") for _ in range(2))
    assert fetched == ["gum", "en-dimlex"]
    assert "Licence: CC BY-NC-SA 4.0" in first.err
    assert json.loads(first.out)["senses"] == [CAUSE]
    assert second == (0, first.out, "")


def test_changed_data_is_trained_on_anew_and_the_old_model_goes(fetched):
    old = ready.model_file("en-light", "none")
    Path("own/en.csv").write_text(WRITTEN.replace("owls", "cafés"), "utf-8")
    new = ready.model_file("en-light", "none")
    assert list(Path("cache").resolve().rglob("*.model")) == [new] != [old]


def test_a_file_of_that_name_wins_but_a_folder_does_not(fetched, tagger):
    tagger.save("en-light")
    assert len(load("en-light").pipelines) == 2
    assert not fetched
    Path("en-light").unlink()
    for folder in ("en-light", "gum", "en-dimlex"):
        Path(folder).mkdir()
    assert Path(ready.model_file("en-light", "none")).is_file()


def test_what_is_not_installed_is_named_before_anything_is_fetched(fetched, monkeypatch):
    with pytest.raises(InputError, match=r"python -m spacy download xx_absent|\.\[text\]"):
        ready.model_file("en-light", "xx_absent")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=r'pip install "\.\[encoder\]"'):
        ready.model_file("en", "none")
    assert not fetched


def test_the_encoder_reads_only_sentences_with_its_connectives(tiny_encoder, fetched, monkeypatch):
    tagger = load(ready.model_file("en", "none", tiny_encoder))
    read, words = [], Encoder.words
    monkeypatch.setattr(Encoder, "words", lambda self, p: read.extend(p) or words(self, p))
    tagged = tagger.tag_text("Owls left and bells rang. Trains left since owls slept.")
    assert len(tagged.relations) == 2
    assert [" ".join(passage) for passage in read] == ["Trains left since owls slept ."]


@pytest.mark.filterwarnings("ignore:fine-tuning did not help")
def test_any_trains_once_for_all_languages(tiny_encoder, fetched, monkeypatch, run):
    from crfrank.encoder import training

    monkeypatch.setattr(training, "SCHEDULE", training.Schedule(epochs=1, fewest_steps=4))
    recipe = READY["any"]._replace(encoder=tiny_encoder, languages={"gum:train": "en"})
    monkeypatch.setitem(READY, "any", recipe)
    for module in ("lexicon", "ready.recipes"):
        monkeypatch.setattr(f"crfrank.discourse.{module}.lexicon_names", lambda: {"fr": "dimlex"})
    Path("own/de.csv").write_text(WRITTEN)
    tag = "connectives", "tag", "any", "text.txt"
    assert "takes a code" in run(*tag, "--language", "French").err
    assert not fetched
    first, second = run(*tag, "--language", "fr"), run(*tag, "--language", "pl", "--parser", "xx")
    assert fetched == ["gum", "dimlex"]
    assert (first.status, "training the tagger any" in first.err) == (0, True)
    assert (second.status, "training" in second.err) == (0, False)
    assert "'pl' has none; the model has those of fr" in second.err


def test_any_learns_from_many_languages_and_only_the_senses_of_pdtb_3(corpora):
    with pytest.warns(Notice):
        documents = READY["any"].documents()
    assert {d.language for d in documents if d.exhaustive} == {"de", "en", "it"}
    forms = {d.form(r.connective) for d in documents for r in d.relations if not d.exhaustive}
    assert {"tandis que", "потому что", "虽 然", "tırmanırken"} <= forms
    senses = {sense for d in documents for r in d.relations for sense in r.senses}
    assert senses <= set(PDTB3)


def test_a_long_sentence_is_cut_around_the_connective():
    cut = in_sentence(Mention(plain("a . b c d as e f g . h"), (5,), (2, 3, 4), (6, 7, 8)), 2)
    assert (cut.document.words, *cut[1:]) == (["c", "d", "as", "e", "f"], (2,), (0, 1), (3, 4))
