"""`crfrank connectives project`: a training corpus for a language that has none."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crfrank.cli.connective_options import Applying, Identifying
from crfrank.cli.output import OutputFile, check_outputs, tell
from crfrank.cli.registry import command


@command("crfrank connectives project en english.txt polish.txt -o polish.csv")
def project(
    applying: Applying,
    source: Annotated[
        Path, Argument(metavar="SOURCE", help="CoNLL-U, or a sentence on each line.")
    ],
    target: Annotated[
        Path, Argument(metavar="TARGET", help="Its translation, sentence by sentence.")
    ],
    *,
    output: OutputFile = None,
    alignments: Annotated[
        Path | None,
        Option(metavar="FILE", help="Word links in Pharaoh's format.  [default: run eflomal]"),
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="Align with this multilingual encoder instead.")
    ] = None,
    lexicon: Annotated[
        str | None,
        Option(
            metavar="NAME_OR_FILE",
            help="Label only its forms, or with none any words.  [default: the target language's]",
        ),
    ] = None,
    max_length: Annotated[
        int, Option(metavar="N", min=1, help="Leave out sentences with more tokens.")
    ] = 100,
    confidence: Annotated[
        float, Option(metavar="P", min=0, max=1, help="Leave out less probable decisions.")
    ] = 0.0,
) -> None:
    """Tag one side of a parallel corpus, and write a CSV training corpus for the other."""
    from crfrank.discourse.projection.transfer import project_corpus

    lexicons = Identifying(lexicon=lexicon).inputs
    check_outputs([output], [applying.model, source, target, alignments, *lexicons])
    summary = project_corpus(
        applying.tagger(),
        source,
        target,
        output,
        alignments=alignments,
        encoder=encoder,
        lexicon=lexicon,
        max_length=max_length,
        confidence=confidence,
        reparse=applying.reparse,
        encoding=applying.encoding,
    )
    tell(
        f"{summary.connectives:,} connectives and {summary.rejected:,} other candidates from "
        f"{summary.pairs_used:,} of {summary.pairs:,} sentence pairs; lexicon: {summary.lexicon}"
    )
