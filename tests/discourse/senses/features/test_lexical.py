from crfrank.discourse.lexicon.wordnet import Synset, WordNet
from crfrank.discourse.senses.associations import Associations
from crfrank.discourse.senses.features import lexical

HEADS = {"de": ("aufhören", "entlassen"), "en": ("give up", "fire")}


def test_semantic_head_passes_auxiliaries_and_joins_particles(coach):
    main, subordinate = HEADS[coach.document.language]
    assert list(lexical.semantic_head(coach)) == [f"arg1={main}", f"arg2={subordinate}"]


def test_semantic_head_after_a_modal_or_copula(occurrence):
    assert next(lexical.semantic_head(occurrence("fruit", "während"))) == "arg1=essen"
    assert next(lexical.semantic_head(occurrence("copula", "since"))) == "arg1=happy"


def test_association(coach):
    verb = HEADS[coach.document.language][1]
    counts = {("after", "arg2", verb): 9, ("because", "arg2", verb): 1}
    counts |= {("after", "arg2", "fear"): 1, ("because", "arg2", "fear"): 9}
    found = lexical.association(coach, Associations(counts))
    assert list(found) == ["arg2-after=q1", "arg2-because=negative"]


def test_lexical_relation(occurrence):
    chain = ["Ding", "Objekt", "Stoff", "Nahrung", "Kost", "Obst"]
    synsets = {name: Synset("NOUN", [name], chain[:n][-1:]) for n, name in enumerate(chain)}
    synsets |= {fruit: Synset("NOUN", [fruit], ["Obst"]) for fruit in ("Pfirsich", "Banane")}
    found = lexical.lexical_relation(occurrence("fruit", "während"), WordNet(synsets))
    assert list(found) == ["Obst#Obst", "Kost#Kost", "Nahrung#Nahrung"]


def test_lexical_relation_between_english_verbs(occurrence):
    synsets = {verb: Synset("VERB", [verb], ["v1"]) for verb in ("call", "leave")}
    wordnet = WordNet({**synsets, "v1": Synset("VERB", ["act"], [])})
    assert list(lexical.lexical_relation(occurrence("conjuncts", "and"), wordnet)) == ["act#v1"]


def test_lemma_pairs(occurrence):
    pairs = lexical.lemma_pairs(occurrence("conjuncts", "and"))
    assert list(pairs) == ["he|she", "he|leave", "call|she", "call|leave"]
    assert "pfirsich|banane" in lexical.lemma_pairs(occurrence("fruit", "während"))


def test_productions_stay_inside_each_argument(occurrence):
    assert set(lexical.productions(occurrence("phrase"))) == {
        *("arg1=S→PRON VERB", "arg1=PRON→she", "arg1=VERB→left"),
        *("arg2=PP→DET NOUN", "arg2=DET→the", "arg2=NOUN→rain"),
    }
    assert "arg2=NP→DET NOUN" in lexical.productions(occurrence("tiger"))
