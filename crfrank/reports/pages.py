"""One self-contained HTML page from tables, charts and mistakes. It has no script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crfrank.reports.plots import Chart
from crfrank.reports.tables import Table, printable
from crfrank.runtime.files import PathName, replacing

_MOST_UNFOLDED = 400  # characters of a text that is shown whole
_OPENING, _AROUND_A_MARK = 200, 50


class Mistake(NamedTuple):
    place: str  # the id of a row or document
    sets: Mapping[str, Sequence[str]]  # such as "gold" and "predicted"; the first is the standard
    context: Sequence[str]  # pieces of text; the second, fourth and so on are highlighted
    details: Mapping[str, str] = {}  # further facts, by name

    @property
    def excerpt(self) -> list[str] | None:
        """Of a long context: its opening, and each highlight with the text around it."""
        if sum(map(len, self.context)) <= _MOST_UNFOLDED:
            return None
        pieces = list(self.context)
        for place in range(0, len(pieces), 2):
            head = max(_AROUND_A_MARK, _OPENING - sum(map(len, self.context[:place])))
            tail = _AROUND_A_MARK if place < len(pieces) - 1 else 0
            if len(text := pieces[place]) > head + tail + _AROUND_A_MARK:
                pieces[place] = f"{_whole_words(text[:head])} … "
                pieces[place] += _whole_words(text[: -tail - 1 : -1])[::-1]
        return None if pieces == list(self.context) else pieces


def _whole_words(start: str) -> str:
    kept = start.rpartition(" ")[0]
    return kept if 2 * len(kept) > len(start) else start  # not every script has spaces


@dataclass(frozen=True)
class Mistakes:
    title: str
    mistakes: Sequence[Mistake]
    note: str = ""


class LabelCard(NamedTuple):
    label: str
    missed: int
    added: int
    facts: str
    examples: Sequence[Mistakes]


@dataclass(frozen=True)
class LabelCards:
    """A line for each label, which opens to show its examples."""

    title: str
    cards: Sequence[LabelCard]
    note: str = ""


@dataclass(frozen=True)
class Confusion:
    """`counts[i][j]` rows have the gold set `names[i]` and the predicted set `names[j]`.

    The diagonal is right. A last column, past the names, has other wrong predictions.
    """

    title: str
    names: Sequence[str]
    counts: Sequence[Sequence[int]]
    note: str = ""


Block = Table | Chart | Confusion | LabelCards | Mistakes
Sections = Mapping[str, Sequence[Block]]  # by heading


def write_page(
    path: PathName, title: str, summary: str, sections: Sections, notes: Sequence[str] = ()
) -> None:
    """Write the blocks under their headings. A heading without blocks is left out."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("crfrank.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"printable": printable, "data_url": _data_url}
    environment.tests |= {
        "table": lambda block: isinstance(block, Table),
        "chart": lambda block: isinstance(block, Chart),
        "confusion": lambda block: isinstance(block, Confusion),
        "cards": lambda block: isinstance(block, LabelCards),
    }
    filled = {heading: blocks for heading, blocks in sections.items() if blocks}
    page = environment.get_template("page.html").render(
        title=title, summary=summary, sections=filled, notes=notes
    )
    with replacing(path) as stream:
        stream.write(page)


def _data_url(chart: Chart) -> str:
    return "data:image/svg+xml;base64," + b64encode(chart.render("svg")).decode()
