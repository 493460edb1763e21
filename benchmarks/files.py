"""Generated instance files of any size, and the fastest library's way to read each."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import arff
import numpy as np
import orjson
import pyarrow.csv
import pyarrow.json
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction import DictVectorizer

_WIDTH, _VOCABULARY, _DISTINCT_ROWS = 100, 20_000, 2_000


class Row(NamedTuple):
    labels: list[int]
    dense: list[float]
    sparse: dict[int, float]

    @property
    def text(self) -> str:
        return " ".join(f"w{word}" for word in self.sparse)

    def tags(self, between: str, prefix: str = "") -> str:
        return between.join(f"{prefix}{label}" for label in self.labels)

    def numbers(self, between: str) -> str:
        return between.join(map(str, self.dense))

    def pairs(self, between: str, pattern: str) -> str:
        return between.join(pattern.format(*pair) for pair in self.sparse.items())


class Kind(NamedTuple):
    ending: str
    header: str
    line: Callable[[Row], str]
    library: str
    read: Callable[[Path], Any]  # to labels, and a matrix or Python strings

    def write(self, folder: Path, megabytes: int) -> Path:
        rng = random.Random(0)
        block = "".join(self.line(_row(rng)) + "\n" for _ in range(_DISTINCT_ROWS))
        text = block * (1 + megabytes * 10**6 // len(block))
        path = folder / f"{megabytes}.{self.ending}"
        path.write_text(self.header + text[: text.index("\n", megabytes * 10**6) + 1])
        return path


def _row(rng: random.Random) -> Row:
    words = sorted(rng.sample(range(10, _VOCABULARY), 40))
    return Row(
        sorted(rng.sample(range(10), 2)),
        [round(rng.gauss(), 5) for _ in range(_WIDTH)],
        {word: round(rng.random(), 4) for word in words},
    )


def _arff_header(features: int) -> str:
    labels = "".join(f"@attribute l{n} {{0,1}}\n" for n in range(10))
    numbers = "".join(f"@attribute f{n} numeric\n" for n in range(features))
    return f"@relation 'r: -C 10'\n{labels}{numbers}@data\n"


def _arrow_table(path: Path) -> Any:
    delimiter = "\t" if path.suffix == ".tsv" else ","
    table = pyarrow.csv.read_csv(path, parse_options=pyarrow.csv.ParseOptions(delimiter=delimiter))
    labels, rest = table["labels"].to_numpy(), table.drop_columns("labels")
    if "text" in rest.column_names:
        return labels, rest["text"].to_numpy()
    return labels, np.concatenate([batch.to_tensor() for batch in rest.to_batches()])


def _arrow_json(path: Path) -> Any:
    table = pyarrow.json.read_json(path)
    return table["labels"].to_pylist(), table["text"].to_numpy()


def _json_features(path: Path) -> Any:
    labels = []

    def features(line: bytes) -> dict[str, float]:
        record = orjson.loads(line)
        labels.append(tuple(record["labels"]))
        return record["features"]

    with path.open("rb") as lines:
        return labels, DictVectorizer().fit_transform(map(features, lines))


def _liac_dense(path: Path) -> Any:
    with path.open() as lines:
        return np.array(arff.load(lines, True)["data"])


def _liac_sparse(path: Path) -> Any:
    with path.open() as lines:
        values, rows, columns = arff.load(lines, True, arff.COO)["data"]
    return sparse.csr_array((values, (rows, columns)))


def _split_fasttext(path: Path) -> Any:
    labels, texts = [], []
    with path.open() as lines:
        for line in lines:
            end = line.index(" ", line.rindex("__label__"))
            labels.append(tuple(line[:end].split()))
            texts.append(line[end:].strip())
    return labels, texts


def _split_crfsuite(path: Path) -> Any:
    labels = []

    def features(line: str) -> dict[str, float]:
        label, *items = line.split("\t")
        labels.append(label)
        return {name: float(value) for name, _, value in (item.rpartition(":") for item in items)}

    with path.open() as lines:
        return labels, DictVectorizer().fit_transform(map(features, lines))


def _json(row: Row, **fields: Any) -> str:
    return orjson.dumps({"labels": row.tags(" ", "l").split(), **fields}).decode()


def _marks(row: Row) -> str:
    return ",".join(str(int(label in row.labels)) for label in range(10))


KINDS = {
    "JSON Lines, features": Kind(
        "jsonl",
        "",
        lambda row: _json(row, features={f"w{word}": v for word, v in row.sparse.items()}),
        "orjson + DictVectorizer",
        _json_features,
    ),
    "JSON Lines, text": Kind(
        "jsonl", "", lambda row: _json(row, text=row.text), "pyarrow.json", _arrow_json
    ),
    "CSV, numbers": Kind(
        "csv",
        "labels," + ",".join(f"f{n}" for n in range(_WIDTH)) + "\n",
        lambda row: f"{row.tags(';', 'l')},{row.numbers(',')}",
        "pyarrow.csv",
        _arrow_table,
    ),
    "TSV, text": Kind(
        "tsv",
        "labels\ttext\n",
        lambda row: f"{row.tags(';', 'l')}\t{row.text}",
        "pyarrow.csv",
        _arrow_table,
    ),
    "ARFF, dense": Kind(
        "arff",
        _arff_header(_WIDTH),
        lambda row: f"{_marks(row)},{row.numbers(',')}",
        "liac-arff",
        _liac_dense,
    ),
    "ARFF, sparse": Kind(
        "arff",
        _arff_header(_VOCABULARY),
        lambda row: f"{{{row.tags(' 1,')} 1,{row.pairs(',', '{} {}')}}}",
        "liac-arff",
        _liac_sparse,
    ),
    "SVMlight": Kind(
        "svm",
        "",
        lambda row: f"{row.tags(',')} {row.pairs(' ', '{}:{}')}",
        "scikit-learn",
        lambda path: load_svmlight_file(path, multilabel=True),
    ),
    "fastText": Kind(
        "fasttext",
        "",
        lambda row: f"{row.tags(' ', '__label__')} {row.text}",
        "plain Python",
        _split_fasttext,
    ),
    "CRFsuite": Kind(
        "crfsuite",
        "",
        lambda row: row.tags("|") + "\t" + row.pairs("\t", "w{}:{}"),
        "plain Python + DictVectorizer",
        _split_crfsuite,
    ),
}
