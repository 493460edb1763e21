"""Whatever other programs write into a table's cells is read back cell for cell."""

import csv
import random
import re
import shutil
import subprocess

import pandas as pd
import pytest

from crfrank.errors import Notice
from crfrank.formats.read import whole_table
from crfrank.formats.tables.writing import write_sheet
from crfrank.rows.schema import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")

PIECES = [*'\n\t|;," \\#', "'s", "\r\n", "\r", '""', '",', "word", "später", "雨", "7", "_x000D_"]
PIECES += ["<td>a</td>", "&amp;", "{a: 1}", "```", "Total", " x005F_"]
BLOCKS = [
    "  margin: 0;\n",
    "\tat org.Export.run(Export.java:1)\n",
    "| a | b |\n",
    "x,y,z\n",
    "a;b;c\n",
]
HEADERS = ["ref", "complaint", "what, and why", "size; cm", "a|b", "id", "text", "labels"]


def drawn(seed, rows=None):
    r = random.Random(seed)

    def cell():
        lines = r.choice(BLOCKS) * r.choice([2, 60]) if r.random() < 0.2 else ""
        return r.choice(["a", ""]) + "".join(r.choices(PIECES, k=r.randrange(6))) + lines

    header = r.sample(HEADERS, r.randint(2, 4))
    body = [[f"{cell()}.", *(cell() for _ in header[1:])] for _ in range(rows or r.randint(1, 12))]
    return [header, *body]


def assert_read_back(path, rows):
    """But for the spaces around a cell, and the kind of its line ends."""
    columns = whole_table(path, ReadOptions()).columns
    found = [list(columns), *map(list, zip(*(c.cells() for c in columns.values()), strict=True))]
    assert found == [[re.sub("\r\n?", "\n", cell).strip() for cell in row] for row in rows]


def with_csv(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, **dialect).writerows(rows)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("large", [False, True])
def test_pythons_csv(tmp_path, request, delimiter, quoting, large):
    if large:
        request.getfixturevalue("small_blocks")
    for seed in range(30):
        with_csv(tmp_path / "t.csv", drawn(seed), delimiter=delimiter, quoting=quoting)
        assert_read_back(tmp_path / "t.csv", drawn(seed))


@pytest.mark.parametrize("ending", ["csv", "tsv"])
def test_pandas(tmp_path, ending):
    for seed in range(30, 60):
        # pandas does not quote a bare carriage return, and cannot read that back itself.
        header, *rows = ([cell.replace("\r", "\n") for cell in row] for row in drawn(seed))
        path, delimiter = tmp_path / f"t.{ending}", "," if ending == "csv" else "\t"
        pd.DataFrame(rows, columns=header).to_csv(path, sep=delimiter, index=False)
        assert_read_back(path, [header, *rows])


def test_xlsxwriter(tmp_path):
    xlsxwriter = pytest.importorskip("xlsxwriter", reason="needs XlsxWriter")
    for seed in range(10):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"constant_memory": seed % 2}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(drawn(seed)):
                for column, cell in enumerate(row):
                    sheet.write_string(number, column, cell)
        assert_read_back(tmp_path / "t.xlsx", drawn(seed))


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice Calc")
def test_a_round_trip_through_libreoffice(tmp_path):
    """Our own workbooks, saved by it as a workbook and as CSV with semicolons."""
    tables = {
        f"t{seed}": [[cell.replace("\r", "\n") for cell in row] for row in drawn(seed, 30)]
        for seed in range(4)
    }
    for name, (header, *rows) in tables.items():
        write_sheet(tmp_path / f"{name}.xlsx", header, rows, "xlsx")
    command = ["soffice", "--headless", f"-env:UserInstallation={(tmp_path / 'user').as_uri()}"]
    for to in ("xlsx", "csv:Text - txt - csv (StarCalc):59,34,76"):
        options = ["--convert-to", to, "--outdir", tmp_path / "saved", *tmp_path.glob("*.xlsx")]
        subprocess.run([*command, *options], check=True, capture_output=True, timeout=300)
        for name, rows in tables.items():
            assert_read_back(tmp_path / "saved" / f"{name}.{to.partition(':')[0]}", rows)


def test_a_stack_trace_in_two_columns_of_tsv_is_one_cell(tmp_path):
    rows = [["labels", "text"], ["bug", "It fails\n\tat run()\n\tat main()"], ["praise", "Thanks"]]
    with_csv(tmp_path / "t.tsv", rows, delimiter="\t")
    with pytest.warns(Notice, match="t.tsv:2: reading 3 lines as one row"):
        assert_read_back(tmp_path / "t.tsv", rows)
