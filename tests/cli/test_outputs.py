"""Every command writes every output that it offers, with the default learner.

The options and their choices come from the command line's own definition. A new option fails
`test_no_option_is_left_out` until it has a case here, or a panel that is not about output.
"""

import csv
import gzip
import io
import json
import shlex
import warnings
import webbrowser
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin
from urllib.request import ProxyHandler, Request, build_opener

import lxml.etree
import lxml.html
import matplotlib.image
import openpyxl
import pytest

from crfrank import CRFRanker, load, read_dataset, train_tagger
from crfrank.cli.help import Panel
from crfrank.discourse.corpus import load_corpora
from tests.cli.definition import COMMANDS, options_of, values_of
from tests.discourse.samples import CAUSE, invented_conllu

LABEL, OTHER_LABEL = "Billing.Refund", "Login"
TAGGED = "so that"


class Usage(NamedTuple):
    arguments: str
    shows: str  # something that is in each of its outputs
    draws: str = ""  # something in its chart
    endings: str = ""  # those that its --output takes


ROWS = "rows.csv --folds 2 --jobs 1"
CORPUS = "corpus.conllu --lexicon none"
USAGES = {
    "train": Usage("rows.csv", LABEL, endings=".model"),
    "predict": Usage("ranker rows.csv", LABEL, endings=".jsonl .csv .tsv .csv.gz"),
    "evaluate": Usage("ranker rows.csv", LABEL),
    "inspect": Usage("ranker", LABEL, "label set"),
    "explain": Usage("ranker rows.csv", LABEL),
    "cv": Usage(ROWS, LABEL),
    "audit": Usage(ROWS, LABEL, endings=".jsonl .csv .tsv .html"),
    "sweep": Usage(ROWS, "bias", "Bias sweep"),
    "benchmark": Usage(f"{ROWS} --tune none", "one-vs-all", "one-vs-all"),
    "ablate": Usage(ROWS, "only keyword", "only keyword"),
    "curve": Usage(f"{ROWS} --shares 0.5,1", LABEL, LABEL),
    "annotate": Usage("texts.csv --blind --annotator a", LABEL, endings=".csv .tsv"),
    "agreement": Usage("rows.csv second.csv", LABEL, endings=".csv .tsv"),
    "convert": Usage("rows.csv", LABEL, endings=".jsonl .csv .tsv .parquet .arff .crfsuite"),
    "corpus list": Usage("", "pcc"),
    "connectives tag": Usage(
        "tagger corpus.conllu --jobs 1",
        "since",
        endings=".jsonl .conllu .csv .xlsx .html .rels .tok",
    ),
    "connectives train": Usage(CORPUS, CAUSE, endings=".model"),
    "connectives evaluate": Usage("tagger corpus.conllu", TAGGED),
    "connectives cv": Usage(f"{CORPUS} --folds 2 --jobs 1", TAGGED, "Learning curve"),
    "connectives concordance": Usage(
        "'so that' corpus.conllu --model tagger", TAGGED, endings=".csv .tsv .xlsx"
    ),
    "connectives count": Usage(
        "tagger corpus.conllu --jobs 1", CAUSE, CAUSE, endings=".csv .tsv .xlsx .md .tex .txt"
    ),
    "connectives project": Usage(
        "tagger source.txt source.txt --alignments links --lexicon none", CAUSE, endings=".csv"
    ),
    "connectives extract": Usage(CORPUS, CAUSE, endings=".jsonl .csv"),
    "connectives associations": Usage(
        "corpus.conllu --conjunctions since", "since", endings=".tsv"
    ),
}
# What a command needs besides, where its arguments have these words.
NEEDS = {
    ("convert", "fasttext"): "--text keyword --ignore amount",
    ("connectives cv", "--plot"): "--curve",
}


def has(part):
    return lambda text: part in text


def lacks(part):
    return lambda text: part not in text


def has_lines(count):
    return lambda text: len(text.splitlines()) == count


# Options that change what is written: a value, and what holds with it but not without it.
SHAPING = {
    ("predict", "--top"): ("2", has('"ranked"')),
    ("predict", "--top-labels"): ("2", has('"top_labels"')),
    ("predict", "--min-probability"): ("0.5", has('"abstained"')),
    ("predict", "--min-marginal"): ("1", has('"marginals":{}')),
    ("inspect", "--top"): ("0", lacks("keyword=money")),
    ("inspect", "--label"): (OTHER_LABEL, lacks(f"{LABEL} (intercept")),
    ("explain", "--row"): ("r1", lacks("Row r0")),
    ("explain", "--first"): ("1", lacks("Row r1")),
    ("explain", "--top"): ("2", lambda text: text.split("Gold")[0].count("\n") == 3 + 2),
    ("explain", "--features"): ("1", has("more)")),
    ("audit", "--first"): ("3", has_lines(3)),
    ("sweep", "--range"): ("-7 7", has("-7.000")),
    ("sweep", "--steps"): ("3", lambda text: text.split("In gold")[0].count("\n") == 3 + 3),
    ("agreement", "--with-agreed"): ("-o OUT.csv", has_lines(1 + 40)),
    ("convert", "--paths"): ("--taxonomy taxonomy.txt", has("Account.Login")),
    ("connectives tag", "--top"): ("2", has('"ranked"')),
    ("connectives concordance", "--top"): ("2", has("P(set 2)")),
    ("connectives concordance", "--sample"): ("2", has_lines(1 + 2)),
    ("connectives count", "--by"): ("all", has("texts")),
    ("connectives count", "--connective"): ("since", lacks(TAGGED)),
    ("connectives count", "--most"): ("1", lacks("Expansion.Conjunction")),
    ("connectives extract", "--min-count"): ("1000", lacks("connective:")),
    ("connectives evaluate", "--show-connectives"): ("0", lacks(TAGGED)),
    ("connectives cv", "--show-connectives"): ("0", lacks(TAGGED)),
    **{
        (name, "--show-labels"): (OTHER_LABEL, lacks(LABEL))
        for name in ("evaluate", "cv", "benchmark", "ablate", "curve")
    },
}
# These take seconds, so the tests that read their whole output also name their one file.
TESTED_APART = {
    **{
        (
            "connectives count",
            flag,
        ): "test_study.test_groups_are_crossed_compared_and_taken_by_author"
        for flag in ("--compare", "--cross", "--reference", "--unit")
    },
    ("compile", "--portable"): "test_compile.test_a_compiled_model_answers_on_other_processors",
    ("demo", "--plot"): "test_demo.test_the_demo_needs_no_extra_and_no_corpus",
    ("connectives paper", "--output"): "test_senses.test_the_paper_from_export_xml",
}
# Main options and paths that say what is read or computed, rather than what is written.
NO_OUTPUT = """
    --against --checked --metadata --sense --where
    --alignments --annotator --associations --base --blind --confidence --conjunctions --connective
    --encoder --folds --from --ignore --labels --language --lexicon --max-length --metric --model
    --order --rules --shares --taxonomy --test --text --tune --vary --wordnet
""".split()  # noqa: SIM905
FOLDERS = ("pdtb", "conll2016", "brat")
FORMAT_OF_ENDING = {".md": "markdown", ".tex": "latex", ".txt": "text", ".csv.gz": "gzip"}


def cases():
    """The command, the option, the arguments that use it, and the format that they ask for."""
    for name, usage in USAGES.items():
        files = {
            "--output": usage.endings,
            "--plot": ".svg .png .pdf",
            "--report": ".html",
            "--predictions": ".jsonl .csv .tsv",
        }
        for flag, option in options_of(name).items():
            for ending in files.get(flag, "").split():
                yield name, flag, f"{flag} OUT{ending}", FORMAT_OF_ENDING.get(ending, ending[1:])
            if flag == "--json":
                yield name, flag, flag, "jsonl"
            for choice in values_of(name, option) if flag in ("--to", "--tables") else ():
                needs_file = choice in ("xlsx", "parquet", "html", *FOLDERS)
                yield name, flag, f"{flag} {choice}" + " -o OUT" * needs_file, choice


CASES = list(cases())


def test_no_option_is_left_out():
    covered = {case[:2] for case in CASES} | SHAPING.keys() | TESTED_APART.keys()
    may_write = {
        (name, flag)
        for name, command in COMMANDS.items()
        for flag, option in options_of(name).items()
        if command.panels[option.name] in (Panel.MAIN, Panel.OUTPUT)
        or Path in values_of(name, option)
    }
    assert {(name, flag) for name, flag in may_write - covered if flag not in NO_OUTPUT} == set()
    assert covered <= may_write
    for module, _, test in (place.partition(".") for place in TESTED_APART.values()):
        assert hasattr(import_module(f"tests.cli.{module}"), test)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    kinds = [("money", LABEL), ("password", OTHER_LABEL), ("copy", "Billing.Invoice")]
    kinds += [("both", f"{LABEL};{OTHER_LABEL}")]
    rows = [[f"r{n}", kinds[n % 4][0], n * 7 % 11, kinds[n % 4][1]] for n in range(40)]
    second = [["id", "keyword", "amount", "labels"], *rows]
    first = [second[0], ["r0", "copy", 0, LABEL], *rows[1:]]  # its first row is a mistake
    second[1] = ["r0", "copy", 0, "Billing.Invoice"]
    for name, table in {"rows.csv": first, "second.csv": second}.items():
        (folder / name).write_text("".join(",".join(map(str, row)) + "\n" for row in table))
    texts = {
        "texts.csv": "text\nplease refund my money\nI forgot my password\n",
        "taxonomy.txt": "Billing.Refund\nBilling.Invoice\nAccount.Login\n",
        "corpus.conllu": invented_conllu(6),
        "source.txt": "owls left so that bells rang .\n",
        "links": "0-0 1-1 2-2 3-3 4-4 5-5 6-6\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    with warnings.catch_warnings(action="ignore"):
        CRFRanker().fit(read_dataset(folder / "rows.csv")).save(folder / "ranker")
        train_tagger(folder / "corpus.conllu", parser="none", lexicon="none").save(
            folder / "tagger"
        )
    return folder


@pytest.fixture
def output_of(run, inputs, tmp_path, monkeypatch):
    """What a command prints, or else the file or folder that it writes in place of OUT."""
    monkeypatch.chdir(inputs)
    monkeypatch.setattr(webbrowser, "open", decide_one_item_and_stop)

    def output_of(name, options=""):
        if name == "annotate":
            pytest.importorskip("flask", reason='needs pip install ".[annotate]"')
        words = shlex.split(f"{name} {USAGES[name].arguments} {options}")
        words += " ".join(NEEDS.get((name, word), "") for word in words).split()
        files = [tmp_path / word for word in words if word.startswith("OUT")]
        done = run(*(tmp_path / word if word.startswith("OUT") else word for word in words))
        assert done.status == 0, done.err
        if not files:
            files = [tmp_path / "printed"]
            files[0].write_text(done.out, "utf-8")
        return files[0]

    return output_of


def decide_one_item_and_stop(url):
    """In place of the browser that `annotate` opens on its own server."""
    browser = build_opener(ProxyHandler({}))
    with browser.open(url) as page:
        decision = {"row": 0, "labels": [LABEL], "comment": "", "seen": None}
        headers = {"Origin": urljoin(url, "/").rstrip("/"), "Content-Type": "application/json"}
        browser.open(Request(f"{page.url}decide", json.dumps(decision).encode(), headers)).close()
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("name", "options", "format"), [pytest.param(n, o, f, id=f"{n} {o}") for n, _, o, f in CASES]
)
def test_each_format_is_well_formed_and_has_the_result(output_of, name, options, format):
    file, usage = output_of(name, options), USAGES[name]
    if format == "png":
        assert matplotlib.image.imread(file).std() > 0.05
    elif format == "pdf":
        assert file.read_bytes().startswith(b"%PDF-")
        assert b"/FontFile2" in file.read_bytes(), "the chart has no text"
    else:
        assert (usage.draws if format == "svg" else usage.shows) in READERS[format](file)


@pytest.mark.parametrize(("name", "flag"), SHAPING)
def test_each_option_changes_the_output_as_it_says(output_of, name, flag):
    value, holds = SHAPING[name, flag]
    assert not holds(output_of(name).read_text("utf-8"))
    assert holds(output_of(name, f"{flag} {value}").read_text("utf-8"))


# Each reader refuses a file that is not in its format, and returns the text of the others.


def json_lines(file):
    records = list(map(json.loads, file.read_text("utf-8").splitlines()))
    assert all(isinstance(record, dict) for record in records)
    return str(records)


def table(rows):
    assert len(rows) > 1
    assert len(rows[0]) > 1
    assert set(map(len, rows)) == {len(rows[0])}
    return str(rows)


def delimited(text, delimiter):
    return table(list(csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)))


def workbook(file):
    return table(list(openpyxl.load_workbook(io.BytesIO(file.read_bytes())).active.values))


def page(file):
    assert file.read_text("utf-8").lstrip().startswith("<!doctype html>")
    return lxml.html.parse(file).find("body").text_content()


def drawing(file):
    root = lxml.etree.parse(file).getroot()
    assert root.tag == "{http://www.w3.org/2000/svg}svg"
    return "".join(root.itertext())


def text_with(*marks):
    def read(file):
        text = file.read_text("utf-8")
        assert all(mark in text for mark in marks)
        return text

    return read


def dataset(format):
    def read(file):
        data = read_dataset(file, format=format)
        assert len(data) == 40
        return str(data.labels)

    return read


def corpus(path):
    with warnings.catch_warnings(action="ignore"):
        documents = load_corpora([path], parser="none")
    return str([d.quote(relation.connective) for d in documents for relation in d.relations])


def model(file):
    loaded = load(file)
    return str(loaded.label_names_ if isinstance(loaded, CRFRanker) else loaded.sense_names)


READERS = {
    "jsonl": json_lines,
    "csv": lambda file: delimited(file.read_text("utf-8"), ","),
    "tsv": lambda file: delimited(file.read_text("utf-8"), "\t"),
    "gzip": lambda file: delimited(gzip.decompress(file.read_bytes()).decode(), ","),
    "xlsx": workbook,
    "html": page,
    "svg": drawing,
    "text": text_with("───"),
    "markdown": text_with("| ---"),
    "latex": text_with(r"\begin{tabular}", r"\end{table}"),
    "model": model,
    "conllu": text_with("Conn=B-conn", "ConnProb="),
    "tok": text_with("# newdoc id", "Conn=B-conn"),
    "rels": text_with("doc\tunit1_toks\t", "\texplicit\t"),
    **{name: dataset(name) for name in ("parquet", "arff", "svmlight", "fasttext", "crfsuite")},
    **dict.fromkeys(FOLDERS, corpus),
}
