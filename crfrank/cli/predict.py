"""The command that labels new rows."""

from typing import Annotated, Literal

from typer import Option

from crfrank.cli.learner import Data
from crfrank.cli.output import OutputFile, check_outputs
from crfrank.cli.reading import Reading
from crfrank.cli.saved import ModelFile, load_ranker
from crfrank.errors import InputError
from crfrank.runtime.progress import track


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
    reading: Reading,
) -> None:
    """Label new rows, in their order and in constant memory."""
    from crfrank.formats import predictions
    from crfrank.formats.json_records import write_json_lines
    from crfrank.formats.recognise import format_by_name
    from crfrank.formats.tables.sheets import DELIMITER_OF
    from crfrank.formats.text import open_output

    check_outputs([output], [model, *reading.inputs(data)])
    written = to or (output and format_by_name(output)) or "jsonl"
    if written != "jsonl" and written not in DELIMITER_OF:
        raise InputError(f"predictions are written as jsonl, csv or tsv, not {written}", output)
    ranker = load_ranker(model)
    batches = reading.batches_for(ranker, data)
    records = predictions.prediction_records(ranker, batches, top, min_probability)
    # A bar would be drawn between the rows on a terminal.
    records = iter(track(records, "predicting")) if output else records
    with open_output(output) as stream:
        if written == "jsonl":
            write_json_lines(stream, records)
        else:
            predictions.write_prediction_table(stream, records, DELIMITER_OF[written])
