"""The command that shows what a model has learnt."""

from typing import Annotated

from typer import Option

from crfrank.cli.learner import ModelFile
from crfrank.cli.output import PlotFile, Printing, check_outputs
from crfrank.cli.registry import command


@command("crfrank inspect tickets.model --label 'Billing*' --top 10", main=["plot"])
def inspect(
    model: ModelFile,
    *,
    top: Annotated[
        int, Option(metavar="N", min=0, help="Features to show for and against each label.")
    ] = 5,
    label: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Show this label or combination, or those like 'Result*'."),
    ] = None,
    plot: PlotFile = None,
    printing: Printing,
) -> None:
    """Show a model's strongest features, and draw its forest."""
    from crfrank.loading import load
    from crfrank.reports.inspection import inspect_model

    check_outputs([plot], [model])
    result = inspect_model(load(model), top=top, label=label or (), plot=plot)
    printing.show(result.to_json(), result.tables())
