"""Sentences with their parses written out, so that no test of a feature depends on a parser."""

import pytest

from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.text.document import Document, Relation, join_words

MORPHOLOGY = {
    "Pres": "Tense=Pres|VerbForm=Fin",
    "Past": "Tense=Past|VerbForm=Fin",
    "Inf": "VerbForm=Inf",
    "Part": "VerbForm=Part",
    "Sg": "Number=Sing",
    "Pl": "Number=Plur",
    "Masc": "Gender=Masc",
    "Fem": "Gender=Fem",
}

# A token is word[=lemma]/part of speech[+morphology]/head/label. Heads count from 1 in a sentence.
PARSES = {
    "tiger": """de
        Nachdem/SCONJ/6/cp der/DET/3/nk Trainer/NOUN+Sg+Masc/6/sb gestern/ADV/5/mo
        entlassen/VERB+Part/6/oc wurde/AUX+Past/8/mo ,/PUNCT/8/punct hört=hören/VERB+Pres+Sg/0/ROOT
        er/PRON/8/sb wohl/ADV/8/mo nicht/PART/8/ng auf/ADP/8/svp ?/PUNCT/8/punct""",
    "ud": """de
        Nachdem/SCONJ/5/mark der/DET/3/det Trainer/NOUN+Sg+Masc/5/nsubj:pass gestern/ADV/5/advmod
        entlassen/VERB+Part/8/advcl wurde/AUX+Past/5/aux:pass ,/PUNCT/5/punct
        hört=hören/VERB+Pres+Sg/0/root er/PRON/8/nsubj wohl/ADV/8/advmod nicht/PART/8/advmod
        auf/ADP/8/compound:prt ?/PUNCT/8/punct""",
    "hamburg": """de
        Nachdem/SCONJ/6/KONJ der/DET/3/DET Trainer/NOUN+Sg+Masc/6/SUBJ gestern/ADV/5/ADV
        entlassen/VERB+Part/6/AUX wurde/AUX+Past/8/NEB ,/PUNCT/0/ROOT hört=hören/VERB+Pres+Sg/0/ROOT
        er/PRON/8/SUBJ wohl/ADV/8/ADV nicht/PART/8/ADV auf/ADP/8/AVZ ?/PUNCT/0/ROOT""",
    "english": """en
        After/SCONJ/6/mark the/DET/3/det coach/NOUN+Sg/6/nsubj:pass was/AUX+Past/6/aux:pass
        recently/ADV/6/advmod fired=fire/VERB+Part/11/advcl ,/PUNCT/6/punct he/PRON/11/nsubj
        probably/ADV/11/advmod never/ADV/11/advmod gives=give/VERB+Pres+Sg/0/root
        up/ADP/11/compound:prt ?/PUNCT/11/punct""",
    "fruit": """de
        Peter/PROPN+Sg+Masc/2/sb kann/AUX+Pres/0/ROOT auch/ADV/4/mo Pfirsiche=Pfirsich/NOUN/5/oa
        essen/VERB+Inf/2/oc ,/PUNCT/2/punct während/SCONJ/12/cp sie/PRON/12/sb keine/DET/10/nk
        Bananen=Banane/NOUN/11/oa gekauft=kaufen/VERB+Part/12/oc hat/AUX+Pres+Sg/2/mo
        ./PUNCT/2/punct""",
    "copula": """en
        She/PRON/4/nsubj has/AUX+Pres/4/aux been/AUX+Part/4/cop happy/ADJ/0/root since/SCONJ/7/mark
        we/PRON/7/nsubj said=say/VERB+Past/4/advcl nobody/PRON/9/nsubj
        left=leave/VERB+Past/7/ccomp ./PUNCT/4/punct""",
    "conjuncts": """en
        He/PRON/2/nsubj called=call/VERB+Past/0/root and/CCONJ/5/cc she/PRON/5/nsubj
        left=leave/VERB+Past/2/conj ./PUNCT/2/punct""",
    "tiger conjuncts": """de
        Er/PRON/2/sb rief/VERB+Past/0/ROOT und/CCONJ/2/cd sie/PRON/5/sb ging/VERB+Past/3/cj
        ./PUNCT/2/punct""",
    "phrase": """en
        Despite/ADP/3/case the/DET/3/det rain/NOUN/6/obl ,/PUNCT/3/punct she/PRON/6/nsubj
        left/VERB+Past/0/root ./PUNCT/6/punct""",
    "tiger phrase": """de
        Trotz/ADP/4/mo des/DET/3/nk Regens/NOUN/1/nk ging/VERB+Past/0/ROOT sie/PRON/4/sb
        ./PUNCT/4/punct""",
    "adverb": """de
        Es/PRON/2/ep regnete/VERB+Past/0/ROOT ./PUNCT/2/punct |
        Sie/PRON/2/sb ging/VERB+Past/0/ROOT trotzdem/ADV/2/mo ./PUNCT/2/punct""",
    "comparatives": """de
        Es/PRON/2/ep regnete/VERB+Past/0/ROOT ./PUNCT/2/punct |
        Je/ADV/2/mo länger/ADV/4/mo ich/PRON/4/sb warte/VERB+Pres/6/cc ,/PUNCT/6/punct
        desto/ADV/7/mo müder/ADV/8/pd werde/AUX+Pres/0/ROOT ich/PRON/8/sb ./PUNCT/8/punct""",
    "neither": """de
        Er/PRON/2/sb will/AUX+Pres/0/ROOT weder/CCONJ/4/cd essen/VERB+Inf/6/oa noch/CCONJ/4/cd
        trinken/VERB+Inf/2/oc ./PUNCT/2/punct""",
    "purpose": """de
        Er/PRON/2/sb lief/VERB+Past/0/ROOT ,/PUNCT/2/punct um/SCONJ/7/cp uns/PRON/7/oa zu/PART/7/pm
        sehen/VERB+Inf/2/mo ./PUNCT/2/punct""",
    "instead": """en
        It/PRON/2/nsubj rained/VERB+Past/0/ROOT ./PUNCT/2/punct |
        I/PRON/2/nsubj take/VERB+Pres/0/ROOT the/DET/4/det train/NOUN/2/dobj instead/ADV/6/advmod
        of/ADP/2/prep driving/VERB/2/conj ./PUNCT/2/punct""",
    "grounds": """de
        Wir/PRON/2/sb blieben/VERB+Past/0/ROOT auf/ADP/2/mo Grund/NOUN/3/nk des/DET/6/nk
        Sturms/NOUN/4/ag hier/ADV/2/mo ./PUNCT/2/punct""",
    "fragment": """en
        It/PRON/2/nsubj rained/VERB+Past/0/ROOT ./PUNCT/2/punct |
        Bad/ADJ/2/amod news/NOUN/5/dep if/SCONJ/5/mark you/PRON/5/nsubj drive/VERB+Pres/0/ROOT""",
    "pair": """en
        If/SCONJ/3/mark it/PRON/3/nsubj rains/VERB+Pres/6/advcl then/ADV/6/advmod we/PRON/6/nsubj
        stay/VERB+Pres/0/root""",
}


def build(name):
    language, *items = PARSES[name].split()
    starts, rows = [0], []
    for item in items:
        if item == "|":
            starts.append(len(rows))
            continue
        form, category, head, label = item.split("/")
        word, _, lemma = form.partition("=")
        upos, *morph = category.split("+")
        features = "|".join(map(MORPHOLOGY.__getitem__, morph))
        position = starts[-1] + int(head) - 1 if int(head) else -1
        rows.append((word, lemma or word, upos, features, position, label))
    words, lemmas, upos, morphs, heads, labels = zip(*rows, strict=True)
    text, spans = join_words(words)
    syntax = {"lemmas": lemmas, "upos": upos, "morphs": morphs, "heads": heads, "deprels": labels}
    return Document(name, text, words, spans, starts, language=language, **syntax)


@pytest.fixture(scope="session")
def parsed():
    return build


@pytest.fixture(scope="session")
def occurrence():
    """The use of these words, or else of the first word, in a named sentence."""

    def occurrence(name, *words):
        document = build(name)
        return Occurrence.of(document, Relation(tuple(map(document.words.index, words)) or (0,)))

    return occurrence


@pytest.fixture(params=["tiger", "ud", "hamburg", "english"])
def coach(request, occurrence):
    """One sentence in each annotation scheme."""
    return occurrence(request.param)
