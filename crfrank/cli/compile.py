"""The command that compiles kernels before they are needed."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crfrank.cli.connective_options import Jobs
from crfrank.cli.learner import EncoderCopy
from crfrank.cli.output import tell
from crfrank.cli.registry import command


@command("crfrank compile tickets.model", "crfrank compile --no-portable")
def compile_(
    model: Annotated[
        Path | None,
        Argument(metavar="[MODEL]", help="Compile what it needs to answer.  [default: everything]"),
    ] = None,
    *,
    portable: Annotated[
        bool, Option(help="Also compile for other processors of this architecture.")
    ] = True,
    encoder: EncoderCopy = None,
    jobs: Jobs = None,
) -> None:
    """Compile kernels now, so that no later run waits for that."""
    from crfrank.deployment.building import compile_kernels

    folder = compile_kernels(model, portable=portable, encoder=encoder, n_jobs=jobs or -1)
    tell(f"the kernels are in {folder}")
