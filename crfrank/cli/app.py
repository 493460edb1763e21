"""The list of commands, and how a run reports trouble."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from crfrank.cli import connectives, corpus
from crfrank.cli.annotation import agreement, annotate
from crfrank.cli.audit import audit
from crfrank.cli.compile import compile_
from crfrank.cli.convert import convert
from crfrank.cli.demo import demo
from crfrank.cli.evaluate import evaluate
from crfrank.cli.experiments import ablate, benchmark, curve, cv, sweep
from crfrank.cli.explain import explain
from crfrank.cli.inspect import inspect
from crfrank.cli.output import notes, tell
from crfrank.cli.predict import predict
from crfrank.cli.registry import add_commands, new_app
from crfrank.cli.train import train
from crfrank.cli.wording import with_options
from crfrank.errors import InputError, Notice
from crfrank.runtime.files import naming_if_full
from crfrank.runtime.progress import listeners, showing_progress

app = new_app(
    "Rank whole label sets over a taxonomy, and tag discourse connectives.",
    "Start with `crfrank demo`. `crfrank COMMAND --help` gives an example and the options.",
)
add_commands(app, demo, train, predict, evaluate, inspect, explain, compile_, heading="Models")
add_commands(app, cv, audit, sweep, benchmark, ablate, curve, heading="Experiments")
add_commands(app, annotate, agreement, convert, heading="Data")
app.add_typer(corpus.app, name="corpus", rich_help_panel="Data")
app.add_typer(connectives.app, name="connectives", rich_help_panel="Discourse")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("crfrank", version("crfrank"))
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def run_process() -> None:
    """`main`, in a process that does nothing else."""
    # Searching the libraries' objects for cycles, on import and at exit, would take half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    listeners.append(tell)
    main()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with _warnings_as_lines(), showing_progress():
            try:
                app(arguments, prog_name="crfrank")
            finally:
                with naming_if_full("standard output"):
                    sys.stdout.flush()  # here, where a closed pipe or a full disk can be reported
    except BrokenPipeError:
        _discard_output()
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except (InputError, OSError, MemoryError) as error:
        tell(with_options(f"error: {_describe(error)}"))
        _discard_output()
        sys.exit(1)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return str(InputError(error.strerror, error.filename))
    return f"out of memory ({error})" if isinstance(error, MemoryError) else str(error)


def _discard_output() -> None:
    """Keep Python from failing once more, at exit, on output that could not be written."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    told = set()
    notes.clear()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        line = f"{'note' if issubclass(category, Notice) else 'warning'}: {message}"
        if line not in told:  # every fold would repeat it
            told.add(line)
            notes.append(with_options(str(message)))
            tell(with_options(line))

    with warnings.catch_warnings():
        warnings.simplefilter("always", Notice)
        warnings.showwarning = show
        yield
