"""A sentence's constituents: as annotated, or else projected from its dependencies."""

from crfrank.discourse.text.constituents import TOP, Constituent
from crfrank.discourse.text.dependencies import VERBS
from crfrank.discourse.text.document import Document

_PHRASES = {"ADJ": "AP", "ADP": "PP", "ADV": "ADVP", "CCONJ": "CONJP", "SCONJ": "SBAR"}


def tree_of(document: Document, sentence: int) -> Constituent:
    if document.trees:
        return document.trees[sentence]
    if sentence not in document.projected_trees:
        document.projected_trees[sentence] = _project(document, document.sentences[sentence])
    return document.projected_trees[sentence]


def _project(document: Document, sentence: range) -> Constituent:
    """A flat tree in which each word with dependents heads one phrase."""
    tags = document.tags or document.upos or document.lowered
    if not document.parsed:
        return Constituent(TOP, [Constituent(tags[token], token=token) for token in sentence])
    children, deprels = document.children, document.deprels
    roots = [token for token in sentence if document.heads[token] < 0]
    top_down = list(roots)
    for token in top_down:
        top_down.extend(children[token])
    nodes: dict[int, Constituent] = {}
    for token in reversed(top_down):
        if children[token]:
            parts = [nodes[child] for child in children[token]]
            parts.append(Constituent(tags[token], None, token, "HD"))
            nodes[token] = Constituent(
                _phrase_category(document, token), parts, None, deprels[token]
            )
        else:
            nodes[token] = Constituent(tags[token], None, token, deprels[token])
    return Constituent(TOP, [nodes[root] for root in roots])


def _phrase_category(document: Document, head: int) -> str:
    """The category of the phrase that a word heads, judged by universal parts of speech."""
    upos = document.upos
    if not upos:
        return "XP"
    before = [upos[child] for child in document.children[head] if child < head]
    # Universal Dependencies make the predicate the head of a clause with a copula.
    verbs = [word for word in (head, *document.children[head]) if upos[word] == "AUX"]
    if upos[head] not in VERBS and not any(not document.children[verb] for verb in verbs):
        return "PP" if "ADP" in before[:2] else _PHRASES.get(upos[head], "NP")
    if "SCONJ" in before:
        return "SBAR"
    morphs = document.morphs
    finite = not morphs or any("VerbForm=Fin" in morphs[verb] for verb in (head, *verbs))
    return "S" if finite else "VP"
