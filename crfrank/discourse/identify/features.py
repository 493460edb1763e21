"""The groups of features for identification, and the instances that they make."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.discourse.document import Document, Tokens
from crfrank.discourse.identify import further_features as further
from crfrank.discourse.identify import paper_features as paper
from crfrank.discourse.identify.context import Context
from crfrank.discourse.lexicon import Lexicon
from crfrank.errors import InputError
from crfrank.models.instances import Instances
from crfrank.models.named_features import from_named_features


class Group(NamedTuple):
    extract: Callable[[Context, Tokens], list[str]]
    needs: str = "words"  # the field of a Document without which the group is silent
    value: float = 1.0  # of its features: the higher, the less a penalty holds their weights back


# The values were chosen by log loss on folds of GUM's training set and of three quarters of PCC.
GROUPS = {
    "token": Group(paper.token, value=2),
    "neighbours": Group(paper.neighbours, value=0.7),
    "tags": Group(paper.tags, "upos", 0.7),
    "constituents": Group(paper.constituents, "heads"),
    "group": Group(paper.group, "upos", 2),
    "initial": Group(paper.clause_initial, "heads"),
    "length": Group(paper.sentence_length, value=0.3),
    "form": Group(further.form, value=3),
    "window": Group(further.window),
    "sequence": Group(further.sequence, "upos", 0.6),
    "dependencies": Group(further.dependencies, "heads", 0.7),
    "clauses": Group(further.clauses, "heads", 0.8),
    "overlaps": Group(further.overlaps, value=3),
    "lexicon": Group(further.lexicon_entry, value=2),
}
_SHARED = 0.7  # the value of a feature for all connectives, relative to that of its cross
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
) -> Instances:
    """A row for each candidate of each document."""
    rows, forms = [], []
    for document, found in zip(documents, candidates, strict=True):
        context = Context(document, found, lexicon)
        chosen = (GROUPS[name] for name in groups if name != CROSSES)
        extractors = [group.extract for group in chosen if getattr(document, group.needs)]
        for tokens in found:
            row = []
            for extract in extractors:
                row += extract(context, tokens)
            rows.append(row)
            forms.append(document.form(tokens).casefold())
    instances = from_named_features(rows)
    values = np.array([GROUPS[name.partition(":")[0]].value for name in instances.names or ()])
    instances.values.data[:] = values[instances.values.indices]
    return _crossed(instances, forms) if CROSSES in groups else instances


def _crossed(instances: Instances, forms: list[str]) -> Instances:
    """Crossing column numbers is far quicker than joining two names for every entry."""
    plain, names = sparse.csr_array(instances.values), instances.names or ()
    numbers = {form: number for number, form in enumerate(dict.fromkeys(forms))}
    of_row = np.array([numbers[form] for form in forms], np.int64)
    codes = np.repeat(of_row, np.diff(plain.indptr)) * len(names) + plain.indices
    used, columns = np.unique(codes, return_inverse=True)
    crosses = sparse.csr_array((plain.data, columns, plain.indptr), (len(forms), len(used)))
    prefixes = [f"{CROSSES}:{form}&" for form in numbers]
    pairs = zip(*(part.tolist() for part in np.divmod(used, len(names))), strict=True)
    crossed_names = [prefixes[form] + names[name] for form, name in pairs]
    return Instances(
        sparse.hstack([plain * _SHARED, crosses], format="csr"), [*names, *crossed_names]
    )
