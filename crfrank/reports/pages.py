"""One self-contained HTML page from tables, charts and mistakes. It has no script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crfrank.reports.plots import Chart
from crfrank.reports.tables import Table, printable
from crfrank.runtime.files import PathName, replacing


class Mistake(NamedTuple):
    place: str  # the id of a row or document
    gold: str
    predicted: str
    probability: float | None
    context: Sequence[str]  # pieces of text; the second, fourth and so on are highlighted
    details: Mapping[str, str] = {}  # further facts, by name


@dataclass(frozen=True)
class Mistakes:
    title: str
    mistakes: Sequence[Mistake]
    note: str = ""
    sides: tuple[str, str] = ("gold", "predicted")  # what to call the two sets


@dataclass(frozen=True)
class Confusion:
    """`counts[i][j]` rows have the gold set `names[i]` and the predicted set `names[j]`."""

    title: str
    names: Sequence[str]
    counts: Sequence[Sequence[int]]
    note: str = ""


Block = Table | Chart | Confusion | Mistakes
Sections = Mapping[str, Sequence[Block]]  # by heading


def write_page(path: PathName, title: str, summary: str, sections: Sections) -> None:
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
    }
    filled = {heading: blocks for heading, blocks in sections.items() if blocks}
    page = environment.get_template("page.html").render(
        title=title, summary=summary, sections=filled
    )
    with replacing(path) as stream:
        stream.write(page)


def _data_url(chart: Chart) -> str:
    return "data:image/svg+xml;base64," + b64encode(chart.render("svg")).decode()
