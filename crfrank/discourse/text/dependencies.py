"""Grammatical functions and verb groups, the same for every annotation scheme.

The labels are those of Universal Dependencies, spaCy's English and German (TIGER) pipelines, and
TüBa-D/Z and ParZu. Some make the auxiliary the head of a clause and some the main verb.
"""

from crfrank.discourse.text.document import ROOT, Document

SUBJECTS = frozenset({"nsubj", "nsubjpass", "csubj", "sb", "ep", "subj", "on"})
EXPLETIVES = frozenset({"expl", "ep"})  # "there" in "there is", "es" in "es regnet"
OBJECTS = frozenset({"obj", "dobj", "iobj", "dative", "oa", "da", "og", "obja", "objd", "od"})
PREDICATIVES = frozenset({"acomp", "attr", "pd", "pred"})
PARTICLES = frozenset({"prt", "svp", "avz", "vpt"})
SUBORDINATORS = frozenset({"mark", "cp", "konj", "c"})
CONJUNCTS = frozenset({"conj", "cj", "kon", "parataxis", "cd"})
COORDINATION = frozenset({"conj", "cc", "cd", "kon"})  # attaches a later conjunct or a conjunction
ADVERBIAL_CLAUSES = frozenset({"advcl", "mo", "neb", "mod", "re"})
VERBS = frozenset({"VERB", "AUX"})

_AUXILIARY_LINKS = frozenset({"aux", "auxpass", "cop", "ov"})
_CLAUSAL_OBJECTS = frozenset({"oc", "dep", ""})


def role(document: Document, token: int) -> str:
    """The token's label, in lower case and without its subtype."""
    label = document.deprels[token].lower()
    return "prt" if label == "compound:prt" else label.partition(":")[0]


def is_finite(document: Document, token: int) -> bool:
    return bool(document.morphs) and "VerbForm=Fin" in document.morphs[token]


def joins_verb_group(document: Document, token: int) -> bool:
    """Whether a verb and its head are parts of one predicate, as in "has left"."""
    upos, head = document.upos, document.heads[token]
    if upos[token] not in VERBS or head == ROOT:
        return False
    label = role(document, token)
    if label not in _CLAUSAL_OBJECTS:
        return label in _AUXILIARY_LINKS
    if upos[head] == "AUX" and not is_finite(document, token):
        return True
    return upos[token] == "AUX" and not document.children[token]


def heads_clause(document: Document, token: int) -> bool:
    if document.upos[token] in VERBS:
        return not joins_verb_group(document, token)
    return any(joins_verb_group(document, child) for child in document.children[token])


def clause_head(document: Document, token: int) -> int:
    """The head of the smallest clause that holds the token, or else its root."""
    while document.heads[token] != ROOT and not heads_clause(document, token):
        token = document.heads[token]
    return token


def verb_group(document: Document, head: int) -> list[int]:
    """A clause's head with its auxiliaries, modals and main verb, in text order."""
    group = [head]
    for member in group:
        group.extend(c for c in document.children[member] if joins_verb_group(document, c))
    return sorted(group)
