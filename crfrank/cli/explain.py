"""The command that gives a model's reasons."""

from typing import Annotated

from typer import Option

from crfrank.cli.learner import Data, ModelFile, load_ranker
from crfrank.cli.output import Printing
from crfrank.cli.reading import Reading, UseKnown
from crfrank.cli.registry import command


@command("crfrank explain tickets.model new.csv --first 3")
def explain(
    model: ModelFile,
    data: Data,
    *,
    row: Annotated[
        list[str] | None, Option(metavar="ID", help="The row with this id.  [default: all rows]")
    ] = None,
    first: Annotated[int | None, Option(metavar="N", min=1, help="Stop after N rows.")] = None,
    top: Annotated[int, Option(metavar="K", min=2, max=10_000, help="Sets to rank.")] = 5,
    features: Annotated[
        int, Option(metavar="N", min=0, help="Features to list in a table; JSON has all.")
    ] = 10,
    use_known: UseKnown = False,
    printing: Printing,
    reading: Reading,
) -> None:
    """Show a row's best sets, and why the first beats the second."""
    from crfrank.reports.explanations import explain_rows, explanation_tables

    ranker = load_ranker(model)
    batches = reading.batches_for(ranker, data, use_known=use_known)
    rows = explain_rows(ranker, batches, top=top, row=row or (), first=first, use_known=use_known)
    for number, explained in enumerate(rows):
        if number and not printing.json:
            print("\n")
        printing.show(explained.to_json(), explanation_tables(explained, features))
