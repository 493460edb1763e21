"""The command that shows what a model has learnt."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from crfrank.cli.learner import ModelFile
from crfrank.cli.output import PlotFile, Printing, check_outputs
from crfrank.errors import InputError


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
    from crfrank.models.linear_ranker import LinearRanker
    from crfrank.reports.forest import ForestDrawing
    from crfrank.reports.inspection import inspect_model

    check_outputs([plot], [model])
    ranker = _ranker_in(model)
    if not isinstance(ranker, LinearRanker):
        raise InputError(f"a {ranker.kind} model has no weights to show", model)
    result = inspect_model(ranker, top=top, label=label or ())
    if plot:
        if not result.forest:
            cause = f"--plot draws a CRF's forest, and this is a {ranker.kind} model"
            raise InputError(cause, model)
        ForestDrawing.of(result.forest).save(plot)
    printing.show(result.to_json(), result.tables())


def _ranker_in(path: Path) -> Any:
    """The file's model or, in a connective tagger, that of its senses."""
    from crfrank.loading import load

    model = load(path)
    if not hasattr(model, "pipelines"):
        return model
    senses = model.pipelines[0].senses
    if not (senses and senses.ranker):
        raise InputError("this tagger has no model of senses alone to show", path)
    return senses.ranker
