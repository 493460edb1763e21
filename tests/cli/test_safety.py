"""No command loses a file, and input past a limit costs little."""

import gzip
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from crfrank import MostFrequentSet
from crfrank.runtime import limits

ROWS = "text,labels\n" + "some words here,a\nother words there,b\n" * 2_000
COMMANDS = {
    "train": ["train", "rows.csv"],
    "predict": ["predict", "model", "rows.csv"],
    "convert": ["convert", "rows.csv", "--to", "jsonl"],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text(ROWS)
    Path("tree.txt").write_text("x.a\nx.b\n")
    Path("out").write_text("earlier")
    MostFrequentSet().fit(["words"], [["a"]]).save("model")


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("output", ["rows.csv", "./sub/../rows.csv", "link", "hard", "tree.txt"])
def test_no_command_overwrites_its_input(run, command, output):
    Path("link").symlink_to("rows.csv")
    Path("hard").hardlink_to("rows.csv")
    before = files()
    done = run(*COMMANDS[command], "--taxonomy", "tree.txt", "-o", output)
    assert (done.status, files()) == (1, before)
    assert "this is also an input" in done.err


def test_predictions_do_not_replace_the_model(run):
    assert "this is also an input" in run(*COMMANDS["predict"], "-o", "model").err


def test_standard_input_is_an_input_too():
    with Path("rows.csv").open() as rows:
        command = [sys.executable, "-m", "crfrank", "convert", "-", "-o", "rows.csv"]
        done = subprocess.run(command, stdin=rows, capture_output=True, text=True)
    assert "this is also an input" in done.stderr


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("trouble", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_file(run, monkeypatch, command, trouble):
    def fail(_):
        raise trouble

    before = files()
    monkeypatch.setattr(os, "fsync", fail)
    done = run(*COMMANDS[command], "-o", "out")
    assert done.status == 130 or "error: out: No space left on device" in done.err
    assert files() == before


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.txt"])
def test_a_model_does_not_replace_data_when_its_name_is_forgotten(run, name):
    Path(name).write_text(ROWS)
    assert "-o names the model" in run("train", "-o", name, "rows.csv").err
    assert Path(name).read_text() == ROWS


def test_a_page_is_not_written_as_another_format(run):
    assert "must end in .html, not .pdf" in run("cv", "rows.csv", "--report", "cv.pdf").err


def test_csv_on_standard_output_has_single_line_ends_on_windows(run, monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, newline="\r\n"))
    run("convert", "rows.csv", "--to", "csv")
    assert written.getvalue().startswith(b"id,labels,text\r\n1,a,some words here\r\n")


def test_a_bad_row_far_down_leaves_the_earlier_file(run):
    Path("rows.csv").write_text(ROWS + "one,too,many\n")
    before = files()
    assert "rows.csv:4002: " in run(*COMMANDS["predict"], "-o", "out").err
    assert files() == before


def test_a_kill_while_writing_leaves_the_earlier_file():
    command = [sys.executable, "-m", "crfrank", "predict", "model", "-", "-o", "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while not any(path.stat().st_size for path in Path().glob(".*.part")):
            process.stdin.write(b'{"text": "%s"}\n' % (b"words " * 100) * 100)
        process.kill()
        process.stdin.raw.close()
    assert (process.returncode, Path("out").read_text()) == (-signal.SIGKILL, "earlier")


def test_a_reader_that_stops_early_ends_prediction_quietly():
    command = [sys.executable, "-m", "crfrank", *COMMANDS["predict"]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b'{"id":1,')
        process.stdout.close()
        assert process.stderr.read() == b""


def past(limit):
    return range(limit.most + 1)


def labelled(labels):
    return " ".join(f"__label__{label}" for label in labels) + " words\n"


def past_limits():
    """For each limit a file name, the file's content, and options."""
    wide = " ".join(f"{index}:1" for index in range(30_000))
    return {
        limits.LABELS: ("a.ft", "".join(labelled([n]) for n in past(limits.LABELS))),
        limits.SET_SIZE: ("b.ft", labelled(past(limits.SET_SIZE))),
        limits.LABEL_DEPTH: ("c.ft", labelled(["a." * 100_000 + "a"])),
        limits.FEATURE_INDEX: ("d.svm", "1 99999999999:1\n"),
        limits.LINE_LENGTH: ("e.csv.gz", gzip.compress(b"x" * 10**7) * 1_000),
        limits.COLUMNS: ("f.csv", ",".join(map(str, past(limits.COLUMNS))) + "\n1\n"),
        limits.FEATURE_PAIRS: ("g.svm", f"1 {wide}\n2 {wide}\n", "--degree", "2"),
        limits.COMBINATIONS: (
            "i.ft",
            "".join(map(labelled, zip(range(200)))),
            "--combinations",
            "j",
        ),
    }


CAPPED = """
import resource, sys
from crfrank.cli import main
resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
for arguments in sys.argv[1:]:
    try:
        main(["train", "-o", "out", *arguments.split()])
    except SystemExit:
        pass
"""


def test_input_past_a_limit_is_refused_within_caps_on_memory_and_time():
    cases = past_limits()
    for name, content, *_ in cases.values():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    Path("j").write_text("0;1\n" * len(past(limits.COMBINATIONS)))
    commands = [" ".join([name, *options]) for name, _, *options in cases.values()]
    # Each thread of BLAS reserves memory, so that the cap would depend on the machine.
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *commands], capture_output=True, text=True, env=one_thread
    )
    errors = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    assert len(errors) == len(cases), done.stderr
    for limit, error in zip(cases, errors, strict=True):
        assert error.endswith(f"past the limit of {limit.most:,} {limit.what}")
