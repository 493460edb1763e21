"""What a test set has that training had not."""

import warnings
from collections import Counter
from collections.abc import Iterable
from itertools import chain

from crfrank.errors import InputError, Notice
from crfrank.experiments.plans import Plan
from crfrank.forest.taxonomy import Taxonomy
from crfrank.formats.roles import listing
from crfrank.rows.dataset import Dataset


def unknown_labels(known: Iterable[str], test: Dataset, taxonomy: Taxonomy) -> dict[str, int]:
    """The gold labels that cannot be predicted, with their rows. The user is told of them."""
    places = set(map(taxonomy.path, known))
    counts = Counter(chain.from_iterable(map(taxonomy.reduce, test.gold)))
    unknown = {name: n for name, n in counts.most_common() if taxonomy.path(name) not in places}
    if unknown:
        warnings.warn(
            f"{test.source} has labels that training had not, which count as misses: "
            + listing(list(unknown)),
            Notice,
            stacklevel=2,
        )
    return unknown


def check_test_set(plan: Plan) -> None:
    """Refuse, before any fit, test rows for which models could only repeat a prior guess."""
    train, test = plan.data.instances, plan.tested.instances
    both_have_text = train.texts is not None and test.texts is not None
    if train.names is None or test.names is None:
        share_columns = bool(train.shape[1] and test.shape[1])
    else:
        share_columns = not set(train.names).isdisjoint(test.names)
    if not (both_have_text or share_columns):
        raise InputError(f"this file shares no feature with {plan.data.source}", plan.tested.source)
    unknown_labels(set().union(*set(plan.data.gold)), plan.tested, plan.taxonomy)
