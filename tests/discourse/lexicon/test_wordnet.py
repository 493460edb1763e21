from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrank.discourse.lexicon.wordnet import Synset, WordNet
from crfrank.discourse.lexicon.wordnet_files import _lmf, read_wordnet
from crfrank.errors import InputError

# Each word, and the one above it.
NOUNS = {"Ding": "", "Werk": "Ding", "Text": "Werk", "Norm": "Text", "Vorschrift": "Norm"}
NOUNS |= {"Gesetz": "Vorschrift", "Regel": "Vorschrift", "Roman": "Text"}


def germanet(folder):
    synsets = "".join(
        f'<synset id="{word}"><lexUnit><orthForm>{word}</orthForm></lexUnit></synset>'
        for word in NOUNS
    )
    links = "".join(
        f'<con_rel name="has_hypernym" from="{word}" to="{above or "s51001"}"/>'
        for word, above in NOUNS.items()
    )
    (folder / "nomen.Tops.xml").write_text(f'<synsets><synset id="s51001"/>{synsets}</synsets>')
    (folder / "gn_relations.xml").write_text(f"<relations>{links}</relations>")
    return folder


def lmf(folder):
    entries = "".join(
        f'<LexicalEntry><Lemma writtenForm="{word}" partOfSpeech="n"/><Sense synset="{word}"/>'
        f'</LexicalEntry><Synset id="{word}">'
        + (f'<SynsetRelation relType="hypernym" target="{above}"/>' if above else "")
        + "</Synset>"
        for word, above in NOUNS.items()
    )
    (folder / "net.xml").write_text(
        '<!DOCTYPE LexicalResource SYSTEM "WN-LMF-1.1.dtd">'
        f"<LexicalResource><Lexicon>{entries}</Lexicon></LexicalResource>"
    )
    return folder / "net.xml"


def table(folder):
    rows = "".join(f"{word}\t{above}\t{word}\n" for word, above in NOUNS.items())
    (folder / "net.tsv").write_text("synset\thypernyms\tlemmas\n" + rows)
    return folder / "net.tsv"


@pytest.mark.parametrize("write", [germanet, lmf, table])
def test_every_format_gives_the_same_classes(write, tmp_path):
    source = write(tmp_path)
    wordnet = WordNet.from_state(read_wordnet(source).to_state())
    assert wordnet.shared_classes("gesetz", "regel", "NOUN") == [
        "Vorschrift#Vorschrift",
        "Norm#Norm",
    ]
    assert wordnet.shared_classes("gesetz", "roman", "NOUN") == []
    assert len(read_wordnet(source, 0).shared_classes("gesetz", "roman", "NOUN")) == 3


def test_a_cycle_ends():
    wordnet = WordNet({"a": Synset("", ["a"], ["b"]), "b": Synset("", ["b"], ["a"])})
    assert wordnet.shared_classes("a", "b", "NOUN") == ["a#a", "b#b"]


def test_a_hypernym_without_a_row_is_reported(tmp_path):
    (tmp_path / "net.tsv").write_text("synset\thypernyms\tlemmas\n1\t\tDing\n2\t7\tWerk\n")
    with pytest.raises(InputError, match=r"net.tsv:3: the hypernym '7' has no row"):
        read_wordnet(tmp_path / "net.tsv")


def test_the_sample_of_wn_lmf_is_read_whole(corpora):
    assert len(read_wordnet(corpora / "samples/mini-lmf-1.0.xml").synsets) == 12


def test_the_thesaurus_is_read_whole(corpora):
    synsets = read_wordnet("thesaurus").synsets.values()
    assert (len(synsets), sum(len(synset.hypernyms) for synset in synsets)) == (15_141, 14_353)


@pytest.mark.parametrize("write", [germanet, lmf, table])
@given(st.data())
@pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")
def test_a_damaged_file_gives_a_word_net_or_an_input_error(write, tmp_path_factory, damaged, data):
    folder = tmp_path_factory.mktemp("net")
    source = write(folder)
    file = data.draw(st.sampled_from(sorted(folder.iterdir())))
    file.write_text(data.draw(damaged(file.read_text())))
    with suppress(InputError):
        assert len(read_wordnet(source).shared_classes("gesetz", "regel", "NOUN")) <= 3


def test_the_sample_of_the_format_is_read(corpora):
    assert _lmf(corpora / "samples/mini-lmf-1.0.xml")["test-en-0002-n"].hypernyms == [
        "test-en-0001-n"
    ]
