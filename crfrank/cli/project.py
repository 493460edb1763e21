"""`crfrank connectives project`: a training corpus for a language that has none."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crfrank.cli.connective_options import Applying
from crfrank.cli.output import OutputFile, check_outputs, tell
from crfrank.errors import InputError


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
    from crfrank.discourse.lexicon import NO_LEXICON, lexicon_file, read_lexicon, usual_lexicon
    from crfrank.discourse.projection import alignment
    from crfrank.discourse.projection.parallel import ParallelCorpus
    from crfrank.discourse.projection.transfer import Projection, write_corpus

    if alignments and encoder:
        raise InputError("--alignments and --encoder exclude each other")
    if output and not output.name.lower().endswith((".csv", ".csv.gz")):
        raise InputError("the corpus is written as CSV, so its name must end in .csv", output)
    lexicons = [lexicon_file(lexicon)] if lexicon and lexicon != NO_LEXICON else []
    check_outputs([output], [applying.model, source, target, alignments, *lexicons])
    tagger = applying.tagger()
    whole = ParallelCorpus.read(source, target, applying.encoding, tokenised=bool(alignments))
    forms = read_lexicon(lexicon) if lexicon else usual_lexicon(whole.target_language)
    kept = whole.no_longer_than(max_length)
    corpus = whole.only(kept)
    if alignments:
        given = alignment.read_pharaoh(alignments, whole, applying.encoding)
        links = [given[place] for place in kept]
    elif encoder:
        links = alignment.align_with_encoder(corpus, encoder)
    else:
        links = alignment.align_with_eflomal(corpus)
    projection = Projection(tagger, forms, confidence, applying.reparse)
    connectives, others = write_corpus(projection(corpus, links), output)
    tell(
        f"{connectives:,} connectives and {others:,} other candidates from {len(corpus):,} of "
        f"{len(whole):,} sentence pairs; lexicon: {forms.name}"
    )
