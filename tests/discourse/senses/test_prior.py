from dataclasses import replace

import pytest

from crfrank import ConnectiveTagger, load_corpus
from crfrank.discourse.lexicon import Entry, Lexicon
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.senses.prior import STRENGTH, in_corpus_terms
from crfrank.discourse.text.document import Relation
from tests.discourse.samples import plain

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.Notice")
TIME, CONTRAST = "Temporal.Synchronous", "Comparison.Contrast"


def use(word, number, *senses):
    return replace(plain(f"a{number} b {word} c d{number} ."), relations=[Relation((2,), senses)])


def trained(counts, examples=5):
    documents = [use("whilst", n, TIME) for n in range(examples)]
    documents += [use("when", n, TIME) for n in range(60)]
    documents += [use("but", n, CONTRAST) for n in range(60)]
    lexicon = Lexicon("test", {form: Entry(senses=tuple(c)) for form, c in counts.items()}, counts)
    return SenseModel().with_default_lexicon(lexicon).fit(documents)


def chance(model, word, sense):
    return model.predict([use(word, 99)], top=1)[0].relations[0].marginals[sense]


def test_a_few_examples_give_about_the_dirichlet_posterior():
    counts = {"whilst": {TIME: 9, CONTRAST: 9}}
    expected = (5 + STRENGTH / 2) / (5 + STRENGTH)
    assert chance(trained(counts), "whilst", TIME) == pytest.approx(expected, abs=0.06)
    assert chance(trained({}), "whilst", TIME) > 0.9
    assert chance(trained(counts, examples=45), "whilst", TIME) > 0.9


def test_an_unseen_connective_gets_the_lexicons_shares():
    model = trained({"whereas": {TIME: 5, CONTRAST: 15}})
    assert chance(model, "whereas", CONTRAST) == pytest.approx(0.75, abs=0.1)


def test_senses_are_put_in_the_corpus_terms_or_left_out():
    first, second = (f"Comparison.Concession.Arg{n}-as-denier" for n in (1, 2))
    gold = [(TIME,), (CONTRAST,), (first,), (second,), (second,), (second,)]
    senses = ["Temporal.Synchrony", f"{CONTRAST}.Opposition", "Comparison.Concession", "Other"]
    counts = {"while": dict.fromkeys(senses, 0)}
    assert in_corpus_terms(counts, gold)["while"] == {
        TIME: 0.5,
        CONTRAST: 0.5,
        first: 0.125,
        second: 0.375,
    }
    assert in_corpus_terms(counts, [("Zeit",)]) == {"while": {}}


def test_the_five_uses_in_pcc_do_not_make_waehrend_certain(corpora):
    pytest.importorskip("de_core_news_md", reason="needs spaCy's German pipeline")
    tagger = ConnectiveTagger().fit(load_corpus("pcc"))
    (relation,) = tagger.tag_text("Sie mag Tee, während er Kaffee trinkt.").relations
    assert relation.sense_probability < 0.85
