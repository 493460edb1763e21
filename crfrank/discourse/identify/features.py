"""The groups of features for identification, and the instances that they make."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.discourse.identify import dependency_features as syntactic
from crfrank.discourse.identify import further_features as further
from crfrank.discourse.identify import paper_features as paper
from crfrank.discourse.identify.context import Context
from crfrank.discourse.lexicon import Lexicon
from crfrank.discourse.text.document import Document, Tokens
from crfrank.errors import InputError
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features


class Group(NamedTuple):
    """The higher a feature's value, the less the penalty holds its weight back."""

    extract: Callable[[Context, Tokens], list[str]]
    needs: str  # the field of a Document without which the group is silent
    shared: float  # the value of its features
    specific: float  # the value of their crosses with the connective


# The values were chosen on folds of GUM's training set and of three quarters of PCC.
GROUPS = {
    "token": Group(paper.token, "words", 0.7, 1),
    "neighbours": Group(paper.neighbours, "words", 0.4, 0.6),
    "tags": Group(paper.tags, "upos", 0.5, 0.5),
    "constituents": Group(paper.constituents, "heads", 0.5, 0.6),
    "group": Group(paper.group, "upos", 0.7, 1.5),
    "initial": Group(paper.clause_initial, "heads", 0.7, 1),
    "length": Group(paper.sentence_length, "words", 0.2, 0.1),
    "form": Group(further.form, "words", 2.5, 0),
    "window": Group(further.window, "words", 0.4, 0.6),
    "sequence": Group(further.sequence, "upos", 0.4, 0.4),
    "position": Group(further.position, "upos", 0.8, 0.5),
    "dependencies": Group(syntactic.dependencies, "heads", 0.5, 0.6),
    "clauses": Group(syntactic.clauses, "heads", 0.5, 0.6),
    "parallels": Group(syntactic.parallels, "heads", 0.5, 0.6),
    "overlaps": Group(further.overlaps, "words", 2.5, 2.5),
    "lexicon": Group(further.lexicon_entry, "words", 2.5, 1.5),
    "senses": Group(further.lexicon_senses, "words", 0.6, 0),
}
CROSSES = "crosses"  # every other feature once more, for this connective alone
BASE = ("token", "neighbours", "tags", "constituents")
EXTENDED = (*BASE, "group", "initial", "length")
ALL = (*GROUPS, CROSSES)
_CHOICES = {"all": ALL, "base": BASE, "extended": EXTENDED}


def groups_named(names: Iterable[str]) -> tuple[str, ...]:
    """The groups that are named, singly or as `all`, `base` or `extended`."""
    chosen = {group for name in names for group in _CHOICES.get(name, [name])}
    if unknown := sorted(chosen.difference(ALL)):
        known = ", ".join([*_CHOICES, *ALL])
        raise InputError(f"there is no group of features named {unknown[0]!r}; use {known}")
    if not chosen - {CROSSES}:
        raise InputError("name at least one group of features besides crosses")
    return tuple(group for group in ALL if group in chosen)


def candidate_instances(
    documents: Sequence[Document],
    candidates: Sequence[Sequence[Tokens]],
    groups: Sequence[str],
    lexicon: Lexicon,
    wanted: Sequence[Sequence[Tokens]] | None = None,
) -> Instances:
    """A row for each candidate of each document, or for each that is `wanted` among them."""
    rows, forms = [], []
    for document, found, own in zip(documents, candidates, wanted or candidates, strict=True):
        context = Context(document, found, lexicon)
        chosen = (GROUPS[name] for name in groups if name != CROSSES)
        extractors = [group.extract for group in chosen if getattr(document, group.needs)]
        for tokens in own:
            row = []
            for extract in extractors:
                row += extract(context, tokens)
            rows.append(row)
            forms.append(document.form(tokens).casefold())
    instances = from_named_features(rows)
    names = instances.names or ()
    of_column = [GROUPS[name.partition(":")[0]] for name in names]
    shared = _valued(instances.values, [group.shared for group in of_column])
    if CROSSES not in groups:
        return Instances(shared, names)
    specific = _valued(instances.values, [group.specific for group in of_column])
    crosses, crossed_names = _crossed(specific, names, forms)
    return Instances(sparse.hstack([shared, crosses], format="csr"), [*names, *crossed_names])


def _valued(matrix: sparse.csr_array, values: list[float]) -> sparse.csr_array:
    """The matrix with each column's value in place of its counts."""
    valued = matrix.copy()
    valued.data = np.array(values, np.float32)[matrix.indices]
    valued.eliminate_zeros()
    return valued


def _crossed(
    plain: sparse.csr_array, names: Sequence[str], forms: list[str]
) -> tuple[sparse.csr_array, list[str]]:
    """Crossing column numbers is far quicker than joining two names for every entry."""
    numbers = {form: number for number, form in enumerate(dict.fromkeys(forms))}
    of_row = np.array([numbers[form] for form in forms], np.int64)
    codes = np.repeat(of_row, np.diff(plain.indptr)) * len(names) + plain.indices
    used, columns = np.unique(codes, return_inverse=True)
    crosses = sparse.csr_array((plain.data, columns, plain.indptr), (len(forms), len(used)))
    prefixes = [f"{CROSSES}:{form}&" for form in numbers]
    pairs = zip(*(part.tolist() for part in np.divmod(used, len(names))), strict=True)
    return crosses, [prefixes[form] + names[name] for form, name in pairs]
