"""The command that labels new rows."""

from typing import Annotated, Any

from typer import Option

from crfrank.cli.help import Panel
from crfrank.cli.learner import Bias, Data, Decode, EncoderCopy, ModelFile, load_ranker
from crfrank.cli.output import OutputFile, check_outputs
from crfrank.cli.reading import Reading, UseKnown
from crfrank.cli.registry import command
from crfrank.errors import InputError
from crfrank.formats.endings import PredictionFormat


@command(
    "crfrank predict tickets.model new.csv",
    "crfrank predict tickets.model new.csv --min-probability 0.5 --top 2 -o answers.csv",
)
def predict(
    model: ModelFile,
    data: Data,
    *,
    output: OutputFile = None,
    to: Annotated[
        PredictionFormat | None,
        Option(help="What to write.  [default: by the output's ending, else jsonl]"),
    ] = None,
    top: Annotated[int, Option(metavar="K", min=0, help="Also give the K most probable sets.")] = 0,
    top_labels: Annotated[
        int, Option(metavar="K", min=0, help="Also give the K likeliest labels."), Panel.OUTPUT
    ] = 0,
    decode: Decode = None,
    bias: Bias = None,
    min_probability: Annotated[
        float | None,
        Option(metavar="P", min=0, max=1, help="Abstain on less probable sets, and foreign rows."),
    ] = None,
    use_known: UseKnown = False,
    min_marginal: Annotated[
        float | None,
        Option(
            metavar="P",
            min=0,
            max=1,
            help="Leave out smaller marginals.  [default: 0.001 past 100 labels, else 0]",
        ),
        Panel.OUTPUT,
    ] = None,
    encoder: EncoderCopy = None,
    reading: Reading,
) -> None:
    """Label new rows, in their order and in constant memory."""
    from crfrank.reports.predictions import write_predictions

    check_outputs([output], [model, *reading.inputs(data)])
    ranker = load_ranker(model, encoder)
    if decode or bias is not None:
        _set_decoding(ranker, decode, bias)
    batches = reading.batches_for(ranker, data, use_known=use_known)
    write_predictions(
        ranker,
        batches,
        output,
        to=to,
        top=top,
        top_labels=top_labels,
        min_probability=min_probability,
        min_marginal=min_marginal,
        use_known=use_known,
    )


def _set_decoding(model: Any, decode: str | None, bias: float | None) -> None:
    from crfrank.models.parameters import check_number

    if model.kind != "crf":
        raise InputError(f"--decode and --bias are for the CRF, and this is a {model.kind} model")
    if model.risk_rule_:
        raise InputError(
            "this model's --risk holds only for its own way of decoding: "
            "give --decode or --bias to `crfrank train`"
        )
    if bias is not None:
        check_number("--bias", bias)
        if decode in ("dice", "mixed"):
            raise InputError(f"--decode {decode} takes no --bias")
        model.bias = bias
    model.decode = decode or "map"
