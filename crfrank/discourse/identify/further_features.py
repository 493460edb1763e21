"""Features beyond the paper's. They ask whether a clause stands on each side of the candidate."""

from bisect import bisect_left
from collections.abc import Sequence

from crfrank.discourse.document import ROOT, Tokens, runs
from crfrank.discourse.identify.context import EDGE, Context

_REACH = 25  # tokens searched on each side
_MOST_CHILDREN = 6
_LANDMARKS = frozenset(["FIN", "VERB", "AUX", "SCONJ", "CCONJ", *",;:–-"])


def form(context: Context, tokens: Tokens) -> list[str]:
    return [f"form:{context.document.form(tokens).casefold()}"]


def window(context: Context, tokens: Tokens) -> list[str]:
    words, first = context.words, tokens[0]
    sentence = context.sentence[first]
    before, after = context.around(words, tokens, 2)
    return [
        f"window:two before={before}",
        f"window:two after={after}",
        f"window:capital={context.document.words[first][:1].isupper()}",
        f"window:position={_bucket(first - sentence.start)}",
        f"window:remaining={_bucket(sentence.stop - first)}",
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


def dependencies(context: Context, tokens: Tokens) -> list[str]:
    document, tags, words = context.document, context.tags, context.words
    deprels, top = document.deprels, context.top(tokens)
    head, label = document.heads[top], deprels[top]
    found = [f"dependencies:label={label}", f"dependencies:frame={context.frame(top)}"]
    for child in document.children[top][:_MOST_CHILDREN]:
        found.append(f"dependencies:child={deprels[child]} {tags[child]}")
        found += [f"dependencies:grandchild={name}" for name in context.frame(child)]
    if head == ROOT:
        return found
    above, side = document.heads[head], "left" if head < top else "right"
    found += [
        f"dependencies:head={tags[head]}",
        f"dependencies:head kind={label} {context.kinds[head]} {side}",
        f"dependencies:head word={(document.lemmas or words)[head]}",
        f"dependencies:head label={deprels[head]}",
        f"dependencies:labels={label} {deprels[head]}",
        f"dependencies:above={deprels[head]} {context.kinds[above] if above != ROOT else EDGE}",
        f"dependencies:distance={side} {_bucket(abs(head - top))}",
    ]
    found += [f"dependencies:sibling={name}" for name in context.frame(head)]
    row = document.children[head]
    place = bisect_left(row, top)
    found.append(f"dependencies:previous={deprels[row[place - 1]] if place else EDGE}")
    if place + 1 < len(row):
        following = row[place + 1]
        found.append(f"dependencies:next={deprels[following]} {context.kinds[following]}")
    return found


def clauses(context: Context, tokens: Tokens) -> list[str]:
    """What the candidate would link: the phrase that it brings in, and what that attaches to.

    A conjunction or preposition heads that phrase in some schemes, and depends on it in others.
    """
    document, top = context.document, context.top(tokens)
    heads, deprels, lemmas = document.heads, document.deprels, document.lemmas or context.words
    below = (c for c in reversed(document.children[top]) if c not in tokens and context.is_word(c))
    inner = next(below, heads[top])
    if inner == ROOT:
        return ["clauses:none"]
    outer = heads[inner if inner == heads[top] else top]
    own, other = context.shape(inner), EDGE if outer == ROOT else context.shape(outer)
    size, kind = _bucket(context.size(inner)), context.kinds[inner]
    found = [
        f"clauses:inner={own}",
        f"clauses:outer={other}",
        f"clauses:both={own}/{other}",
        f"clauses:size={size}",
        f"clauses:size={size} {kind}",
        f"clauses:inner label={deprels[inner]} {own}",
        f"clauses:inner ending={context.words[inner][-3:]} {kind}",
        f"clauses:inner word={lemmas[inner]}",
        f"clauses:opens={context.opening(inner) == tokens[0]}",
    ]
    found += [f"clauses:inner has={name}" for name in context.frame(inner)]
    if outer != ROOT:
        found.append(f"clauses:outer word={lemmas[outer]}")
        found.append(f"clauses:outer label={deprels[outer]}")
        found.append(f"clauses:distance={_bucket(abs(outer - inner))} {outer < inner}")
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
            f"overlaps:width={_bucket(_width(tokens))}",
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


def _bucket(count: int) -> int:
    return count if count < 4 else 1 << count.bit_length() - 1
