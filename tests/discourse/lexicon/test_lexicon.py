import pytest

from crfrank import InputError, Notice
from crfrank.discourse.lexicon import Entry, all_lexicons, read_lexicon, usual_lexicon
from crfrank.discourse.text.tokenising import atoms
from tests.discourse.samples import CAUSE, LEXICON, write_files


def test_forms_and_entries(tmp_path):
    entries = read_lexicon(write_files(tmp_path, {"a.xml": LEXICON}) / "a.xml").entries
    assert list(entries) == ["weil", "um … zu", "so … dass", "mal", "ein mal"]
    assert entries["weil"] == Entry(("subj",), (CAUSE,), unambiguous=True)


def test_suffixes_and_optional_marks(tmp_path):
    parts = '<part type="suffixal">ken</part><part>того(,) как</part>'
    xml = f'<dimlex><entry><orths><orth type="cont">{parts}</orth></orths></entry></dimlex>'
    write_files(tmp_path, {"a.xml": xml, "b.xml": LEXICON})
    assert list(read_lexicon(f"{tmp_path}:a").entries) == ["~ken", "того, как", "того как"]


def test_every_language_gets_its_own_lexicon(corpora, tmp_path, monkeypatch):
    monkeypatch.setenv("CRFRANK_CORPORA", str(corpora.resolve()))
    monkeypatch.chdir(write_files(tmp_path, {"dimlex/a.xml": LEXICON}))  # not the usual one
    words = "لأن কারণ jer protože weil because porque puisque mert perché omdat sotay porque"
    words += " поскольку çünkü бо 因为"
    lexicon = all_lexicons()
    for language, word in zip(lexicon.languages, words.split(), strict=True):
        assert " ".join(atoms(word)) in lexicon.forms_in(language), language
    assert "de:obwohl" in lexicon.entries
    assert not lexicon.forms_in("pl")


def test_other_xml_is_no_lexicon(tmp_path):
    with pytest.raises(InputError, match="no lexicon in DiMLex's format"):
        read_lexicon(write_files(tmp_path, {"a.xml": "<words/>"}) / "a.xml")


def test_a_lexicon_that_was_not_fetched_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("crfrank.discourse.lexicon.find", lambda name: None)
    with pytest.warns(Notice, match="corpus get dimlex"):
        assert not usual_lexicon("de").entries


def test_every_published_lexicon_is_read(corpora):
    files = sorted((corpora / "connective-lex").glob("*.xml"))
    assert len(files) == 17
    assert all(len(read_lexicon(file).entries) > 40 for file in files)
    assert {"entweder … oder", "während"} <= set(read_lexicon("dimlex").entries)


def test_counts_are_read_and_other_tag_sets_are_mapped(corpora):
    counts = {"Temporal.Synchronous": 9, "Comparison.Contrast": 8}
    assert read_lexicon("dimlex").sense_counts["während"] == counts
    assert read_lexicon("connective-lex:dimlex").sense_counts["während"] == counts
    assert read_lexicon("en-dimlex").sense_counts["while"]["Expansion.Conjunction"] == 54
    assert CAUSE in read_lexicon("connective-lex:lexconn_d").senses["parce que"]
