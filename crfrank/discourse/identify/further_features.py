"""Features beyond the paper's: word order, overlapping candidates and the lexicon."""

from collections.abc import Sequence
from itertools import islice

from crfrank.discourse.identify.context import EDGE, Context, bucket, syntactic_group
from crfrank.discourse.text.document import ROOT, Tokens, runs

_MAX_DISTANCE = 25  # tokens searched on each side
_CLAUSE_MARKERS = frozenset(["FIN", "VERB", "AUX", "SCONJ", "CCONJ", *",;:–-"])


def form(context: Context, tokens: Tokens) -> list[str]:
    """Long forms are seldom ambiguous, which helps with forms unseen in training."""
    name = context.document.form(tokens).casefold()
    return [name, f"length={min(len(name), 9) // 2}"]


def window(context: Context, tokens: Tokens) -> list[str]:
    words, first = context.words, tokens[0]
    sentence = context.sentence[first]
    before, after = context.around(words, tokens, 2)
    return [
        f"two before={before}",
        f"two after={after}",
        f"capital={context.cased[first][:1].isupper()}",
        f"position={bucket(first - sentence.start)}",
        f"remaining={bucket(sentence.stop - first)}",
        f"last={words[sentence.stop - 1]}",
    ]


def sequence(context: Context, tokens: Tokens) -> list[str]:
    """The order of verbs and punctuation, which holds even where the parse is wrong."""
    classes, first, last = context.word_classes, tokens[0], tokens[-1]
    before = classes[max(context.sentence[first].start, first - _MAX_DISTANCE) : first][::-1]
    after = classes[last + 1 : min(context.sentence[last].stop, last + _MAX_DISTANCE)]
    left = [kind for kind in before if kind in _CLAUSE_MARKERS]
    right = [kind for kind in after if kind in _CLAUSE_MARKERS]
    return [
        f"before={' '.join(before[:2])}",
        f"after={' '.join(after[:2])}",
        f"after3={' '.join(after[:3])}",
        f"between={before[:1]}{after[:1]}",
        f"left={left[:1]}",
        f"right={right[:1]}",
        f"left2={left[:2]}",
        f"right2={right[:2]}",
        f"both={left[:1]}{right[:1]}",
        f"finite={'FIN' in left} {'FIN' in right}",
    ]


def position(context: Context, tokens: Tokens) -> list[str]:
    """The place in the clause. A word alone before the finite verb tends to be a connective."""
    document, classes, first = context.document, context.word_classes, tokens[0]
    before, after = context.around(classes, tokens)
    if before == "CCONJ":
        before = context.around(classes, (first - 1,))[0]
    if not before.isalpha():
        place = "fronted" if after == "FIN" else "initial"
    else:
        place = "after verb" if before == "FIN" else "before verb" if after == "FIN" else "inside"
    found = [place, f"{place} {syntactic_group(document, tokens)}"]
    if document.parsed:
        above = list(islice(document.ancestors(context.head_token(tokens)), _MAX_DISTANCE))
        clause = next((document.deprels[word] for word in above if classes[word] == "FIN"), EDGE)
        found += [f"depth={min(len(above), 3)}", f"clause={clause} {place}"]
    return found


def overlaps(context: Context, tokens: Tokens) -> list[str]:
    """Other candidates on the same words, and how far apart this one's words lie."""
    document = context.document
    rivals = {rival for token in tokens for rival in context.candidates_at[token]} - {tokens}
    found = []
    for rival in sorted(rivals):
        if len(rival) > len(tokens):
            found += [f"in {document.form(rival)}", f"in {_cohesion(context, rival)}"]
        elif len(rival) == len(tokens):
            found.append(f"rival {'narrower' if _width(rival) < _width(tokens) else 'wider'}")
    if len(tokens) > 1:
        found += [
            f"is {_cohesion(context, tokens)}",
            f"width={bucket(_width(tokens))}",
        ]
    return found or ["none"]


def gap(context: Context, tokens: Tokens) -> list[str]:
    """What lies between the parts of a pair, which shows whether they belong together."""
    first, *others = runs(tokens)
    if not others:
        return []
    classes, last = context.word_classes, others[-1]
    between = range(first.stop, last.start)
    markers = [classes[token] for token in between if classes[token] in _CLAUSE_MARKERS]
    parts = {context.words[first.start], context.words[last.start]}
    return [
        f"opens={classes[between[0]]}",
        f"closes={classes[between[-1]]}",
        f"closes={' '.join(classes[token] for token in between[-2:])}",
        f"last tag={context.tags[last.start]}",
        f"finite={min(markers.count('FIN'), 2)}",
        f"commas={min(markers.count(','), 2)}",
        f"repeated={any(context.words[token] in parts for token in between)}",
    ]


def lexicon_entry(context: Context, tokens: Tokens) -> list[str]:
    """The entry's category and ambiguity, which are known for unseen forms too."""
    entry = context.lexicon.entries.get(context.document.form(tokens))
    if entry is None:
        return ["absent"]
    tag = context.tags[tokens[0]] if context.tags else ""
    found = [f"category={category} {tag}" for category in entry.categories]
    return [*found, f"unambiguous={entry.unambiguous}"]


def lexicon_senses(context: Context, tokens: Tokens) -> list[str]:
    """Annotators mark the connectives of some relations more readily than those of others."""
    entry = context.lexicon.entries.get(context.document.form(tokens))
    senses = entry.senses if entry else ()
    return [".".join(sense.split(".")[:2]) for sense in senses]


def category(context: Context, tokens: Tokens) -> list[str]:
    """Its place, by the lexicon's category: a rare subordinator behaves as the frequent ones do."""
    document, classes = context.document, context.word_classes
    entry = context.lexicon.entries.get(document.form(tokens))
    if entry is None:
        return []
    before, after = context.around(classes, tokens)
    facts = [f"before={before}", f"after={after}", f"opens={not before.isalpha()}"]
    if document.parsed:
        top, (inner, _) = context.head_token(tokens), context.linked_heads(tokens)
        shape = EDGE if inner == ROOT else context.clause_shape(inner)
        facts += [f"label={document.deprels[top]}", f"inner={shape}"]
    kinds = [f"{name} {entry.unambiguous}" for name in entry.categories[:1]]
    return [f"{kind} {fact}" for kind in kinds for fact in ("", *facts)]


def _cohesion(context: Context, tokens: Tokens) -> str:
    """How closely the words of a phrase, or the parts of a pair, belong together."""
    document, first, last = context.document, tokens[0], tokens[-1]
    shape = "phrase" if len(runs(tokens)) == 1 else "pair"
    if last not in context.sentence[first]:
        return "pair across sentences"
    if not document.parsed:
        return shape
    return f"{shape} {_steps_between(document.heads, first, last)}"


def _steps_between(heads: Sequence[int], first: int, second: int) -> str:
    """The steps from each token up to their lowest common head, or "far" beyond three."""
    chains = []
    for token in (first, second):
        chain = [token]
        while len(chain) < 4 and heads[chain[-1]] != ROOT:
            chain.append(heads[chain[-1]])
        chains.append(chain)
    shared = [token for token in chains[0] if token in chains[1]]
    return f"{chains[0].index(shared[0])}/{chains[1].index(shared[0])}" if shared else "far"


def _width(tokens: Tokens) -> int:
    return tokens[-1] - tokens[0]
