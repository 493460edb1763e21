"""The command that finds the rows whose labels are likeliest to be wrong."""

from typing import Annotated

from typer import Option

from crfrank.cli.experiments import Splitting
from crfrank.cli.learner import Data, Running, Settings
from crfrank.cli.output import OutputFile, notes, tell
from crfrank.cli.reading import Reading
from crfrank.cli.registry import command
from crfrank.cli.scheduling import connected
from crfrank.formats.endings import AUDITS, AuditFormat


@command("crfrank audit tickets.csv -o audit.html", main=["labels", "folds"], without=["C", "risk"])
def audit(
    data: Data,
    splitting: Splitting,
    *,
    output: OutputFile = None,
    to: Annotated[
        AuditFormat | None,
        Option(help="What to write.  [default: by the output's ending, else jsonl]"),
    ] = None,
    first: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Only so many rows.  [default: all; 200 on a page]"),
    ] = None,
    settings: Settings,
    running: Running,
    reading: Reading,
) -> None:
    """Rank rows by how much a model that never saw them doubts their labels."""
    from crfrank.experiments.auditing import audit
    from crfrank.reports.out_of_fold import summary, write_audit

    AUDITS.choose(output, to)  # refuses a bad ending before the work
    plan = splitting.plan(data, reading, settings, running.seed, output)
    model = settings.model("crf", plan.data, running)
    with connected(splitting.scheduler):
        result = audit(model, plan, n_jobs=running.n_jobs)
    write_audit(result, output, to=to, first=first, notes=notes)
    tell(summary(result))
