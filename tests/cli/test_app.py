import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from crfrank.cli.app import app
from crfrank.cli.output import Printing
from crfrank.cli.registry import add_commands, command
from crfrank.errors import InputError, Notice


@pytest.fixture
def run_as_command(run, monkeypatch):
    def run_as_command(function, *arguments):
        monkeypatch.setattr(app, "registered_commands", [])
        add_commands(app, command("an example")(function))
        return run(function.__name__, *arguments)

    return run_as_command


def python_command(body):
    script = (
        "from crfrank.cli.app import app, main\n"
        f"@app.command()\ndef probe(): {body}\nmain(['probe'])"
    )
    return [sys.executable, "-c", script]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "crfrank", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "sklearn", "matplotlib", "rich", "jinja2", "lxml"}


def test_a_group_of_options_arrives_as_one_object(run_as_command):
    def probe(name: str, printing: Printing, times: int = 1):
        print(name, times, printing.json, printing.tables)

    done = run_as_command(probe, "x", "--tables", "latex", "--times", 2)
    assert done == (0, "x 2 False latex\n", "")


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (InputError("bad\nrow \x1b[2J", "a.csv", 3), 1, "error: a.csv:3: bad row \\x1b[2J\n"),
        (FileNotFoundError(2, "No such file", "a.csv"), 1, "error: a.csv: No such file\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_trouble_is_one_line(run_as_command, error, status, line):
    def probe():
        raise error

    assert run_as_command(probe) == (status, "", line)


def test_each_warning_is_one_line_once(run_as_command):
    def probe():
        for _ in range(2):
            warnings.warn("read flat", Notice, stacklevel=1)
            warnings.warn("did not\nconverge", stacklevel=1)

    assert run_as_command(probe) == (0, "", "note: read flat\nwarning: did not converge\n")


def test_output_is_utf8_in_any_locale():
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(python_command(r"print('\u2192')"), capture_output=True, env=ascii_only)
    assert done.stdout.decode() == "→\n"


@pytest.mark.parametrize("size", [1, 1_000_000])
def test_a_closed_pipe_ends_quietly(size):
    reading, writing = os.pipe()
    os.close(reading)
    command = python_command(f"print('x' * {size})")
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.stderr == b""


def test_a_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(python_command("print(1)"), stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"error: No space left on device\n")
