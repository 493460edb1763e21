"""Features of the dependency tree. They ask whether the candidate links two clauses."""

from bisect import bisect_left, bisect_right

from crfrank.discourse.identify.context import EDGE, Context, bucket
from crfrank.discourse.text.document import ROOT, Tokens

_MOST_CHILDREN = 6
_COORDINATION = frozenset(["conj", "cc", "cd"])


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
        f"dependencies:distance={side} {bucket(abs(head - top))}",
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
    """How much of a clause each of the linked phrases is."""
    document = context.document
    deprels, lemmas = document.deprels, document.lemmas or context.words
    inner, outer = context.linked(tokens)
    if inner == ROOT:
        return ["clauses:none"]
    own, other = context.shape(inner), EDGE if outer == ROOT else context.shape(outer)
    size, kind = bucket(context.size(inner)), context.kinds[inner]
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
        found.append(f"clauses:distance={bucket(abs(outer - inner))} {outer < inner}")
    return found


def parallels(context: Context, tokens: Tokens) -> list[str]:
    """Whether the linked words are alike and share their complements, as in "cut and dry it"."""
    inner, outer = context.linked(tokens)
    if inner == ROOT:
        return []
    tags, kind = context.tags or context.kinds, context.kinds[inner]
    complete = _has_tail(context, inner, len(tags))
    found = [
        f"parallels:inner tail={complete}",
        f"parallels:inner={tags[inner]} {context.document.deprels[inner]}",
    ]
    if outer != ROOT:
        found += [
            f"parallels:tails={_has_tail(context, outer, tokens[0])} {complete} {kind}",
            f"parallels:adjacent={outer == tokens[0] - 1} {inner == tokens[-1] + 1}",
            f"parallels:alike={tags[inner] == tags[outer]} {kind}",
            f"parallels:tags={tags[inner]} {tags[outer]}",
            *(f"parallels:outer has={name}" for name in context.frame(outer)),
        ]
    return found


def _has_tail(context: Context, head: int, stop: int) -> bool:
    """Whether a dependent other than a conjunct follows the word before `stop`."""
    children, deprels = context.document.children[head], context.document.deprels
    start = bisect_right(children, head)
    return any(
        child < stop and context.is_word(child) and deprels[child] not in _COORDINATION
        for child in children[start : start + _MOST_CHILDREN]
    )
