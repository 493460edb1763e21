"""Features of the dependency tree. They ask whether the candidate links two clauses."""

from bisect import bisect_left, bisect_right

from crfrank.discourse.identify.context import EDGE, Context, bucket
from crfrank.discourse.text.dependencies import COORDINATION, role
from crfrank.discourse.text.document import ROOT, Tokens

_MAX_CHILDREN = 6


def dependencies(context: Context, tokens: Tokens) -> list[str]:
    document, tags, words = context.document, context.tags, context.words
    deprels, top = document.deprels, context.head_token(tokens)
    head, label = document.heads[top], deprels[top]
    found = [f"label={label}", f"frame={context.child_labels(top)}"]
    for child in document.children[top][:_MAX_CHILDREN]:
        found.append(f"child={deprels[child]} {tags[child]}")
        found += [f"grandchild={name}" for name in context.child_labels(child)]
    if head == ROOT:
        return found
    above, side = document.heads[head], "left" if head < top else "right"
    found += [
        f"head={tags[head]}",
        f"head kind={label} {context.word_classes[head]} {side}",
        f"head word={(document.lemmas or words)[head]}",
        f"head label={deprels[head]}",
        f"labels={label} {deprels[head]}",
        f"above={deprels[head]} {context.word_classes[above] if above != ROOT else EDGE}",
        f"distance={side} {bucket(abs(head - top))}",
    ]
    found += [f"sibling={name}" for name in context.child_labels(head)]
    row = document.children[head]
    place = bisect_left(row, top)
    found.append(f"previous={deprels[row[place - 1]] if place else EDGE}")
    if place + 1 < len(row):
        following = row[place + 1]
        found.append(f"next={deprels[following]} {context.word_classes[following]}")
    return found


def clauses(context: Context, tokens: Tokens) -> list[str]:
    """Whether the two linked phrases look like clauses: finite, with a subject, and long."""
    document = context.document
    deprels, lemmas = document.deprels, document.lemmas or context.words
    inner, outer = context.linked_heads(tokens)
    if inner == ROOT:
        return ["none"]
    own, other = context.clause_shape(inner), EDGE if outer == ROOT else context.clause_shape(outer)
    size, kind = bucket(context.phrase_size(inner)), context.word_classes[inner]
    found = [
        f"inner={own}",
        f"outer={other}",
        f"both={own}/{other}",
        f"size={size}",
        f"size={size} {kind}",
        f"inner label={deprels[inner]} {own}",
        f"inner ending={context.words[inner][-3:]} {kind}",
        f"inner word={lemmas[inner]}",
        f"opens={context.phrase_start(inner) == tokens[0]}",
    ]
    found += [f"inner has={name}" for name in context.child_labels(inner)]
    if outer != ROOT:
        found.append(f"outer word={lemmas[outer]}")
        found.append(f"outer label={deprels[outer]}")
        found.append(f"distance={bucket(abs(outer - inner))} {outer < inner}")
    return found


def parallels(context: Context, tokens: Tokens) -> list[str]:
    """Whether the linked words are alike and share their complements, as in "cut and dry it"."""
    inner, outer = context.linked_heads(tokens)
    if inner == ROOT:
        return []
    tags, kind = context.tags or context.word_classes, context.word_classes[inner]
    complete = _has_later_dependent(context, inner, len(tags))
    found = [
        f"inner tail={complete}",
        f"inner={tags[inner]} {context.document.deprels[inner]}",
    ]
    if outer != ROOT:
        found += [
            f"tails={_has_later_dependent(context, outer, tokens[0])} {complete} {kind}",
            f"adjacent={outer == tokens[0] - 1} {inner == tokens[-1] + 1}",
            f"alike={tags[inner] == tags[outer]} {kind}",
            f"tags={tags[inner]} {tags[outer]}",
            *(f"outer has={name}" for name in context.child_labels(outer)),
        ]
    return found


def _has_later_dependent(context: Context, head: int, stop: int) -> bool:
    """Whether a dependent other than a conjunct follows the word before `stop`."""
    document = context.document
    children = document.children[head]
    start = bisect_right(children, head)
    return any(
        child < stop and context.is_word(child) and role(document, child) not in COORDINATION
        for child in children[start : start + _MAX_CHILDREN]
    )
