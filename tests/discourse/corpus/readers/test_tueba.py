import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrank.discourse.corpus import load_corpus
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.senses.features.catalogue import PAPER, SenseFeatures
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.text.phrases import tree_of
from crfrank.errors import InputError

EXPORT = Path(__file__).with_name("export.xml").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("tueba") / "export.xml"

    def read(text, encoding="utf-8"):
        file.write_text(text, encoding=encoding)
        return load_corpus(file, CorpusOptions(gold_trees=True))

    return read


def test_senses_arguments_and_annotation(read):
    [document] = read(EXPORT)
    [relation] = document.relations
    assert (document.name, document.exhaustive) == ("T000101.1", False)
    assert relation.senses == ("Temporal", "Result.situational.enable")
    assert document.quote(relation.arg1) == "schlief er ein"
    assert document.quote(relation.arg2) == "Jörg gegessen hatte"
    assert document.lemmas[3:8] == ["haben", ",", "einschlafen", "er", "ein"]
    assert document.morphs[3] == "Mood=Ind|Number=Sing|Person=3|Tense=Past|VerbForm=Fin"
    assert document.morphs[6] == "Case=Nom|Gender=Masc|Number=Sing|Person=3"


@pytest.mark.parametrize("dependencies", [True, False])
def test_features_with_the_releases_dependencies_or_with_derived_ones(read, dependencies):
    [document] = read(EXPORT if dependencies else re.sub(r' dep(head|rel)="\w+"', "", EXPORT))
    occurrence = Occurrence.of(document, document.relations[0])
    assert set(SenseFeatures(PAPER, plain=True).of(occurrence)) >= {
        *("order:fronted", "tense:arg1=past", "tense:arg2=perfect", "subject:compatible"),
        *("head:arg1=einschlafen", "head:arg2=essen", "productions:arg2=VC→VXINF VXFIN"),
    }


@pytest.mark.parametrize(
    ("attributes", "senses"),
    [
        ('rel1="epistemic_cause" rel2="NULL"', ("Result.rhetorical.evidence",)),
        ('rel1="Result" rel2="contrast"', ("Result", "Comparison.contrast")),
    ],
)
def test_bare_names_become_paths(read, attributes, senses):
    [document] = read(EXPORT.replace('rel1="Temporal" rel2="enable"', attributes))
    assert document.relations[0].senses == senses


def test_repeated_ids_and_latin_1(read):
    text = re.search(r"<text .*</text>", EXPORT, re.DOTALL)[0]
    twice = EXPORT.replace(text, text * 2).replace("UTF-8", "ISO-8859-15")
    assert [document.words[1] for document in read(twice, "iso-8859-15")] == ["Jörg", "Jörg"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('parent="s1_500"', 'parent="s9_1"', r"xml:12: the parent 's9_1' is no node"),
        ('func="MOD" parent="s1_505"', 'func="MOD" parent="s1_500"', "form a cycle"),
        ('parent="s1_506" deprel', 'parent="s1_506" dephead="s1_7" deprel', "form a cycle"),
        ('form="Jörg"', "", r"xml:16: <word> has no 'form'"),
        ("</body>", "", "not well-formed"),
    ],
)
def test_damage_is_reported(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(EXPORT.replace(old, new))


@given(st.data())
def test_changed_attributes_give_a_document_or_an_input_error(read, data):
    attributes = list(re.finditer(r' [\w:]+="([^"]*)"', EXPORT))
    victim, donor = (data.draw(st.sampled_from(attributes)) for _ in range(2))
    new = data.draw(st.sampled_from(["", victim[0].replace(victim[1], donor[1])]))
    with suppress(InputError):
        [document] = read(EXPORT[: victim.start()] + new + EXPORT[victim.end() :])
        assert sorted(tree_of(document, 0).tokens()) == list(range(9))
        assert SenseFeatures().of(Occurrence.of(document, document.relations[0]))


def closed_early(last):
    text = EXPORT.replace('<sentence xml:id="s1">', f'<sentence xml:id="s1" span="s1_1..{last}">')
    text = text.replace(" </node>\n <word", " <word").replace("</sentence>", "")
    return text.replace('  <edu xml:id="edu_1"', '</node></sentence><edu xml:id="edu_1"')


def test_a_sentence_that_closes_early_reaches_to_the_end_of_its_span(read):
    [cut], [whole] = read(closed_early("s1_9")), read(EXPORT)
    assert (cut.words, cut.heads, cut.relations) == (whole.words, whole.heads, whole.relations)
    with pytest.raises(InputError, match="word is in no <sentence>"):
        read(closed_early("s1_8"))
    with pytest.raises(InputError, match="span ends at 's1_10'"):
        read(closed_early("s1_10"))


def test_a_real_export(corpora):
    documents = load_corpus(
        corpora / "samples/exportxml-example.xml", CorpusOptions(gold_trees=True)
    )
    sentences = [sentence for document in documents for sentence in document.sentences]
    assert (len(documents), len(sentences), sum(map(len, sentences))) == (3, 102, 1780)
    assert sum(len(document.relations) for document in documents) == 1
