"""Features beyond the paper's: of word order, of rival candidates and from the lexicon."""

from collections.abc import Sequence
from itertools import islice

from crfrank.discourse.identify.context import EDGE, Context, bucket, syntactic_group
from crfrank.discourse.text.document import ROOT, Tokens, runs

_REACH = 25  # tokens searched on each side
_LANDMARKS = frozenset(["FIN", "VERB", "AUX", "SCONJ", "CCONJ", *",;:–-"])


def form(context: Context, tokens: Tokens) -> list[str]:
    """Long forms are seldom ambiguous, which helps with those that training has not shown."""
    name = context.document.form(tokens).casefold()
    return [f"form:{name}", f"form:length={min(len(name), 9) // 2}"]


def window(context: Context, tokens: Tokens) -> list[str]:
    words, first = context.words, tokens[0]
    sentence = context.sentence[first]
    before, after = context.around(words, tokens, 2)
    return [
        f"window:two before={before}",
        f"window:two after={after}",
        f"window:capital={context.document.words[first][:1].isupper()}",
        f"window:position={bucket(first - sentence.start)}",
        f"window:remaining={bucket(sentence.stop - first)}",
        f"window:last={words[sentence.stop - 1]}",
    ]


def sequence(context: Context, tokens: Tokens) -> list[str]:
    """The order of verbs and punctuation, which holds even where the parse is wrong."""
    kinds, first, last = context.kinds, tokens[0], tokens[-1]
    before = kinds[max(context.sentence[first].start, first - _REACH) : first][::-1]
    after = kinds[last + 1 : min(context.sentence[last].stop, last + _REACH)]
    left = [kind for kind in before if kind in _LANDMARKS]
    right = [kind for kind in after if kind in _LANDMARKS]
    return [
        f"sequence:before={' '.join(before[:2])}",
        f"sequence:after={' '.join(after[:2])}",
        f"sequence:after3={' '.join(after[:3])}",
        f"sequence:between={before[:1]}{after[:1]}",
        f"sequence:left={left[:1]}",
        f"sequence:right={right[:1]}",
        f"sequence:left2={left[:2]}",
        f"sequence:right2={right[:2]}",
        f"sequence:both={left[:1]}{right[:1]}",
        f"sequence:finite={'FIN' in left} {'FIN' in right}",
    ]


def position(context: Context, tokens: Tokens) -> list[str]:
    """Where the candidate stands in its clause. Alone before the finite verb, it links clauses."""
    document, kinds, first = context.document, context.kinds, tokens[0]
    before, after = context.around(kinds, tokens)
    if before == "CCONJ":
        before = context.around(kinds, (first - 1,))[0]
    if not before.isalpha():
        place = "fronted" if after == "FIN" else "initial"
    else:
        place = "after verb" if before == "FIN" else "before verb" if after == "FIN" else "inside"
    found = [f"position:{place}", f"position:{place} {syntactic_group(document, tokens)}"]
    if document.parsed:
        above = list(islice(document.ancestors(context.top(tokens)), _REACH))
        clause = next((document.deprels[word] for word in above if kinds[word] == "FIN"), EDGE)
        found += [f"position:depth={min(len(above), 3)}", f"position:clause={clause} {place}"]
    return found


def overlaps(context: Context, tokens: Tokens) -> list[str]:
    """The rival readings of the same words, and what lies in a gap."""
    document = context.document
    rivals = {rival for token in tokens for rival in context.sharing[token]} - {tokens}
    found = []
    for rival in sorted(rivals):
        if len(rival) > len(tokens):
            found += [f"overlaps:in {document.form(rival)}", f"overlaps:in {_fit(context, rival)}"]
        elif len(rival) == len(tokens):
            found.append(
                f"overlaps:rival {'narrower' if _width(rival) < _width(tokens) else 'wider'}"
            )
    if len(tokens) > 1:
        found += [
            f"overlaps:is {_fit(context, tokens)}",
            f"overlaps:width={bucket(_width(tokens))}",
        ]
    return found or ["overlaps:none"]


def lexicon_entry(context: Context, tokens: Tokens) -> list[str]:
    """What carries over to a form that training has not shown."""
    entry = context.lexicon.entries.get(context.document.form(tokens))
    if entry is None:
        return ["lexicon:absent"]
    tag = context.tags[tokens[0]] if context.tags else ""
    found = [f"lexicon:category={category} {tag}" for category in entry.categories]
    return [*found, f"lexicon:unambiguous={entry.unambiguous}"]


def lexicon_senses(context: Context, tokens: Tokens) -> list[str]:
    """Annotators mark the connectives of some relations more readily than those of others."""
    entry = context.lexicon.entries.get(context.document.form(tokens))
    senses = entry.senses if entry else ()
    return [f"senses:{'.'.join(sense.split('.')[:2])}" for sense in senses]


def _fit(context: Context, tokens: Tokens) -> str:
    """How closely the words of a phrase, or the parts of a pair, belong together."""
    document, first, last = context.document, tokens[0], tokens[-1]
    shape = "phrase" if len(runs(tokens)) == 1 else "pair"
    if last not in context.sentence[first]:
        return "pair across sentences"
    if not document.parsed:
        return shape
    return f"{shape} {_steps_between(document.heads, first, last)}"


def _steps_between(heads: Sequence[int], first: int, second: int) -> str:
    """Steps up from each to their lowest common head, if that is near."""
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
