"""How the commands that score one system print that."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crfrank.cli.learner import split_lists
from crfrank.errors import InputError
from crfrank.reports.tables import Table

if TYPE_CHECKING:
    from crfrank.forest.taxonomy import LabelSet, Taxonomy
    from crfrank.scoring.metrics import Scores

MOST_LABEL_ROWS = 40
ShownLabels = Annotated[
    str | None,
    Option(
        metavar="WHICH",
        help="Labels with scores of their own: all, a number of frequent ones, or a list a,b,c.",
    ),
]


def shown_labels(
    wish: str | None, gold: Sequence["LabelSet"], taxonomy: "Taxonomy", usually: int
) -> list[str]:
    from crfrank.formats.roles import listing, matching
    from crfrank.reports.scores import frequent_labels
    from crfrank.scoring.metrics import evaluate

    scores = evaluate(gold, gold, taxonomy)
    names = list(scores.labels)
    if wish is None or wish.isdecimal():
        return frequent_labels(scores, usually if wish is None else int(wish))
    if wish == "all":
        return names
    last_steps = [taxonomy.path(name)[-1] for name in names]
    chosen = []
    for item in [wish] if wish in names else split_lists([wish]):
        if not (found := matching(item, names) or matching(item, last_steps)):
            raise InputError(f"no tested row has the label {item!r}; there are {listing(names)}")
        chosen += [names[place] for place in found]
    return list(dict.fromkeys(chosen))


def outcome_tables(
    scores: "Scores", title: str, labels: Sequence[str], primary: bool
) -> list[Table]:
    from crfrank.reports.scores import score_tables

    if primary:
        title += "; first labels only, so equal is accuracy"
    return score_tables(scores, title[0].upper() + title[1:], labels)
