"""What the light taggers make of sentences, and of whole corpora."""

import warnings

import pytest

from crfrank import Notice, load, load_corpus
from crfrank.discourse import ready
from crfrank.discourse.corpus import load_corpora
from crfrank.discourse.ready.recipes import READY
from tests.discourse.samples import ENGLISH

ALTHOUGH, NEVERTHELESS, IF = "Arg1-as-denier", "Arg2-as-denier", "Arg2-as-cond"
REASON, RESULT, CONTRAST = "Reason", "Result", "Contrast"
GERMAN_CASES = {
    "Das Haus ist zwar alt, aber es ist schön. Der Garten ist klein, aber die Kinder lieben ihn.": {
        "zwar … aber": NEVERTHELESS,
        "aber": NEVERTHELESS,
    },
    "Er kommt morgen, und zwar mit dem Zug. Er ist krank, aber er will dabei sein.": {
        "und zwar": "Arg2-as-detail",
        "aber": NEVERTHELESS,
    },
    "Selbst wenn es regnet, gehen wir.": {"selbst wenn": ALTHOUGH},
    "Selbst wenn mein Herz für ihn schlüge, ginge ich nicht.": {"selbst wenn": ALTHOUGH},
    "Die Nachfrage ist gesunken, weshalb das Werk geschlossen wird.": {"weshalb": RESULT},
    "Das ist auch der Grund, weshalb viele Experten warnen.": {},
    "Wiewohl er müde war, las er weiter.": {"wiewohl": ALTHOUGH},
    "Er las weiter, wenngleich er müde war.": {"wenngleich": ALTHOUGH},
    "Seitdem er in Bonn wohnt, fährt er Rad.": {"seitdem": "Succession"},
    "Er zog nach Bonn. Seitdem fährt er Rad.": {"seitdem": "Precedence"},
    "Infolge des Sturms fielen die Züge aus.": {"infolge": REASON},
    "Wenn es regnet, dann bleiben wir zu Hause.": {"wenn … dann": IF},
    "Falls es regnet, dann bleiben wir.": {"falls … dann": IF},
    "Das ist wichtig weil Kinder viel lernen.": {"weil": REASON},
    "Sie ist traurig weil ihr Hund gestorben ist.": {"weil": REASON},
    "Ich bin hingegangen weil sie mich eingeladen hat.": {"weil": REASON},
    "sie ist traurig weil ihr hund gestorben ist": {"weil": REASON},
    "SIE IST TRAURIG, WEIL IHR HUND GESTORBEN IST.": {"weil": REASON},
    "Der Zug fiel aus, ob-\nwohl die Strecke frei war.": {"obwohl": ALTHOUGH},
    "Der Bürgermeister (SPD) und seine Frau kamen am 3. und 4. Mai.": {},
    "Anna ist groß, aber Ben ist klein.": {"aber": CONTRAST},
    "Im Norden regnet es, im Süden aber scheint die Sonne.": {"aber": CONTRAST},
    "Die Männer verdienten mehr, die Frauen jedoch weniger.": {"jedoch": CONTRAST},
}
ENGLISH_CASES = {
    "Either you pay or you leave. You can call us or you can write to us.": {
        "either … or": "Disjunction",
        "or": "Disjunction",
    },
    "He trained for years, but he lost the race.": {"but": NEVERTHELESS},
    "The effect, though not directly measured, is likely to be small.": {"though": ALTHOUGH},
    "The plan worked, though it cost more than we had hoped.": {"though": ALTHOUGH},
    "The room was small. I liked it, though.": {"though": NEVERTHELESS},
    "We will go unless it rains.": {"unless": "Arg2-as-negCond"},
    "THE TRAIN WAS LATE BECAUSE THE LINE WAS CLOSED.": {"because": REASON},
    "The trial was halted because of safety concerns.": {},
}
# Where arg2 is the connective's own clause, these words cannot have these senses.
SUBORDINATORS = (
    *("weil", "da", "wenn", "falls", "obwohl", "obgleich", "wenngleich", "indem", "nachdem"),
    *("trotz", "wegen", "statt", "because", "if", "although", "unless", "after"),
    *("since", "by", "despite"),
)
ADVERBIALS = (
    *("deshalb", "daher", "also", "dennoch", "trotzdem", "aber", "jedoch", "dann", "sondern"),
    *("therefore", "thus", "so", "however", "but", "yet", "then", "instead"),
)
OF_BOTH_KINDS = ("though", "seitdem")
OF_SUBORDINATORS = (ALTHOUGH, IF, "Arg2-as-negCond", "Succession", "Arg1-as-subst")
OF_ADVERBIALS = (NEVERTHELESS, RESULT, "Arg1-as-cond", "Arg1-as-negCond", "Arg2-as-subst")


@pytest.fixture(scope="module")
def taggers(corpora, pipelines, tmp_path_factory):
    """The manual's tests share the German one. The English one learns from less, to save time."""
    with (
        pytest.MonkeyPatch.context() as patch,
        warnings.catch_warnings(category=Notice, action="ignore"),
    ):
        patch.setattr(
            ready, "cache_file", lambda: tmp_path_factory.getbasetemp() / "ready" / "cache"
        )
        patch.setitem(READY, "de", READY["de-light"])
        patch.setitem(READY, "en", READY["en-light"]._replace(corpus="gum:dev"))
        return {language: load(language) for language in ("de", "en")}


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [("de", *case) for case in GERMAN_CASES.items()] + [("en", *c) for c in ENGLISH_CASES.items()],
)
def test_connectives_and_senses(taggers, language, text, expected):
    tagged = taggers[language].tag_text(text)
    found = [(tagged.form(r.connective), r.senses[0].split(".")[-1]) for r in tagged.relations]
    assert found == list(expected.items())


@pytest.mark.filterwarnings("ignore::crfrank.Notice")
def test_the_encoder_tells_contrast_from_concession(corpora, pipelines, monkeypatch, tmp_path):
    pytest.importorskip("transformers", reason="needs the encoder extra")
    monkeypatch.setattr(ready, "cache_file", lambda: tmp_path / "cache")
    monkeypatch.setitem(READY, "en", READY["en"]._replace(corpus="gum:dev"))
    tagger = load("en")
    expected = {
        "He trained for years. However, he lost the race.": NEVERTHELESS,
        "Cats sleep all day. Dogs, however, like to play.": CONTRAST,
        "The shop is tiny, but it sells everything.": NEVERTHELESS,
        "Ann likes tea, but Ben likes coffee.": CONTRAST,
    }
    found = {text: tagger.tag_text(text).relations[0].senses[0] for text in expected}
    assert {text: sense.split(".")[-1] for text, sense in found.items()} == expected


@pytest.mark.parametrize("pair", ["Wenn … dann", "Falls … dann", "Wenn … so"])
def test_a_pair_has_the_arguments_of_its_first_word(taggers, pair):
    tagged = taggers["de"].tag_text(pair.replace("…", "es regnet,") + " bleiben wir zu Hause.")
    arguments = [(tagged.quote(r.arg1), tagged.quote(r.arg2)) for r in tagged.relations]
    assert arguments == [("bleiben wir zu Hause", "es regnet")]


def test_a_concordance_of_um_zu_agrees_with_tag(taggers, run, tmp_path):
    (tmp_path / "a.txt").write_text("Er lief schnell, um den Zug zu erreichen.")
    taggers["de"].save(tmp_path / "model")
    arguments = "um ... zu", tmp_path / "a.txt", "--model", tmp_path / "model"
    assert run("connectives", "concordance", *arguments, "-o", tmp_path / "a.csv").status == 0
    assert "Contingency.Purpose.Arg2-as-goal" in (tmp_path / "a.csv").read_text("utf-8")


@pytest.mark.filterwarnings("ignore::crfrank.Notice")
@pytest.mark.parametrize("language", ["de", "en"])
def test_directions_agree_with_the_arguments_in_whole_corpora(taggers, language):
    if language == "de":
        documents = load_corpus("pcc")
    else:
        documents = load_corpora(["gum:dev", "ted-mdb:English"], parser=ENGLISH)
    tagged = [(d, r) for d in taggers[language].tag(documents) for r in d.relations]
    assert len(tagged) > 1000

    def contradicts(document, relation):
        form, start = document.form(relation.connective), relation.connective[0]
        tag = document.upos[start] if form in OF_BOTH_KINDS else None
        impossible = OF_ADVERBIALS * (form in SUBORDINATORS or tag == "SCONJ")
        impossible += OF_SUBORDINATORS * (form in ADVERBIALS or tag == "ADV")
        if form != "so" and any(sense.endswith(impossible) for sense in relation.senses):
            return True
        # A "therefore" that opens arg2 has arg1 before it, unless the text starts there.
        opens = document.sentence_of(start) > 0 and relation.arg2 and start < relation.arg2[0]
        follows = relation.arg1 and relation.arg1[0] > start
        is_pair = "…" in form
        return not is_pair and opens and follows and relation.senses[0].endswith(OF_ADVERBIALS)

    wrong = [(d, r) for d, r in tagged if contradicts(d, r)]
    assert [
        (d.quote(r.connective), r.senses, d.quote(r.arg1), d.quote(r.arg2)) for d, r in wrong
    ] == []
