"""The commands for annotators: `crfrank annotate` and `crfrank agreement`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from crfrank.cli.help import Panel
from crfrank.cli.output import Printing, check_outputs, tell
from crfrank.cli.reading import Reading
from crfrank.cli.registry import command


@command(
    "crfrank annotate tickets.csv --annotator anna",
    "crfrank annotate uses.xlsx --annotator ben --blind",
    main=["text", "taxonomy"],
)
def annotate(
    data: Annotated[str, Argument(metavar="DATA", help="A concordance, or a table of texts.")],
    *,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE.csv",
            help="The decisions, to write or to resume.  [default: DATA.ANNOTATOR.csv]",
        ),
    ] = None,
    annotator: Annotated[
        str | None, Option(metavar="NAME", help="Who decides.  [default: your login name]")
    ] = None,
    blind: Annotated[
        bool, Option("--blind", help="Show neither proposals nor the labels that DATA has.")
    ] = False,
    order: Annotated[
        Literal["informative", "random", "file", "review"] | None,
        Option(
            help="Which item comes next; review takes labelled ones, the most doubtful first.  "
            "[default: informative; if blind, random]"
        ),
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", min=0, help="The seed of the random order."), Panel.RUNNING
    ] = 0,
    port: Annotated[
        int,
        Option(metavar="N", min=0, max=65535, help="The port; 0 takes any that is free."),
        Panel.RUNNING,
    ] = 0,
    browser: Annotated[
        bool, Option(help="Open the page, or only print its address."), Panel.RUNNING
    ] = True,
    parser: Annotated[
        str | None,
        Option(metavar="NAME_OR_FOLDER", help="For a concordance: a spaCy pipeline, or 'none'."),
        Panel.TEXTS,
    ] = None,
    language: Annotated[
        str | None,
        Option(metavar="CODE", help="The language of a concordance.  [default: recognised]"),
        Panel.TEXTS,
    ] = None,
    reading: Reading,
) -> None:
    """Label a file in the browser, while a model learns along."""
    from crfrank.web.server import annotate

    check_outputs([output], [])
    annotate(
        data,
        output,
        annotator=annotator,
        blind=blind,
        order=order,
        seed=seed,
        port=port,
        browser=browser,
        log=tell,
        parser=parser,
        language=language,
        **reading.keywords,
    )


@command("crfrank agreement anna.csv ben.csv -o disputed.csv")
def agreement(
    first: Annotated[str, Argument(metavar="A", help="One annotator's table or concordance.")],
    second: Annotated[str, Argument(metavar="B", help="The other annotator's.")],
    *,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.csv", help="Write the disagreements."),
    ] = None,
    with_agreed: Annotated[
        bool,
        Option("--with-agreed", help="Write the other items too, so that adjudicating gives all."),
    ] = False,
    seed: Annotated[
        int, Option(metavar="N", min=0, help="The seed of the bootstrap intervals."), Panel.RUNNING
    ] = 0,
    printing: Printing,
    reading: Reading,
) -> None:
    """Measure how far two annotators agree."""
    from crfrank.experiments.agreement import agreement
    from crfrank.reports.agreement import agreement_tables

    check_outputs([output], reading.inputs(first, second))
    result = agreement(
        first, second, output, with_agreed=with_agreed, seed=seed, **reading.keywords
    )
    printing.show(result.to_json(), agreement_tables(result))
    if output:
        count = f"{len(result.disagreements):,} of {len(result.decided):,} items"
        if result.disagreements:
            tell(f"wrote {output}: {count} to adjudicate with `crfrank annotate`")
        elif with_agreed:
            tell(f"wrote {output}: all agree, so `crfrank annotate` writes its result at once")
        else:
            tell(f"wrote {output}: it has no rows, since the annotators agree on every item")
