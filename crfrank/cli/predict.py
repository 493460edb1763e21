"""The command that labels new rows."""

from typing import Annotated, Literal

from typer import Option

from crfrank.cli.learner import Data, EncoderCopy, ModelFile, load_ranker
from crfrank.cli.output import OutputFile, check_outputs
from crfrank.cli.reading import Reading, UseKnown


def predict(
    model: ModelFile,
    data: Data,
    *,
    output: OutputFile = None,
    to: Annotated[
        Literal["jsonl", "csv", "tsv"] | None,
        Option(help="What to write.  [default: by the output's ending, else jsonl]"),
    ] = None,
    top: Annotated[int, Option(metavar="K", min=0, help="Also give the K most probable sets.")] = 0,
    min_probability: Annotated[
        float | None,
        Option(metavar="P", min=0, max=1, help="Give no labels where the set is less probable."),
    ] = None,
    use_known: UseKnown = False,
    encoder: EncoderCopy = None,
    reading: Reading,
) -> None:
    """Label new rows, in their order and in constant memory."""
    from crfrank.reports.predictions import write_predictions

    check_outputs([output], [model, *reading.inputs(data)])
    ranker = load_ranker(model, encoder)
    batches = reading.batches_for(ranker, data, use_known=use_known)
    write_predictions(
        ranker,
        batches,
        output,
        to=to,
        top=top,
        min_probability=min_probability,
        use_known=use_known,
    )
