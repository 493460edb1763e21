"""Corpora that are published in a layout of their own, as JSON lines of text and labels."""

import json
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from zlib import crc32

from platformdirs import user_cache_path

from crfrank.runtime.files import replacing

Rows = Iterator[tuple[str, list[str]]]
Layout = Callable[[Path, str], Rows]  # from the corpus's folder and a split

_NLUPP_FOLDS = {"train": range(14), "test": range(14, 20)}


def recast(layout: Layout, folder: Path, split: str) -> Path:
    """The split as a file in the user's cache, which is named after its content."""
    records = ({"text": text, "labels": labels} for text, labels in layout(folder, split))
    content = "".join(json.dumps(record) + "\n" for record in records)
    name = f"{folder.name}-{split}-{sha256(content.encode()).hexdigest()[:12]}.jsonl"
    file = user_cache_path("crfrank") / "recast" / name
    if not file.exists():
        with replacing(file) as stream:
            stream.write(content)
    return file


def nlupp(folder: Path, split: str) -> Rows:
    for fold in _NLUPP_FOLDS[split]:
        for row in json.loads((folder / "banking" / f"fold{fold}.json").read_bytes()):
            yield row["text"], row.get("intents", [])


def clinc(folder: Path, split: str) -> Rows:
    """Rows that are out of scope have no label."""
    for text, intent in json.loads((folder / "data_full.json").read_bytes())[split]:
        yield text, [] if intent == "oos" else [intent]


def thucnews(folder: Path, split: str) -> Rows:
    classes = _lines(folder / "class.txt")
    for line in _lines(folder / f"{split}.txt"):
        text, _, number = line.rpartition("\t")
        yield text, [classes[int(number)]]


def wisesight(folder: Path, split: str) -> Rows:
    """A text's checksum puts it in the test quarter, so that its copies go with it."""
    for label in ("neg", "neu", "pos", "q"):
        for text in _lines(folder / f"{label}.txt"):
            if (crc32(text.encode()) % 4 == 0) == (split == "test"):
                yield text, [label]


def _lines(file: Path) -> list[str]:
    return [line for line in file.read_text(encoding="utf-8").split("\n") if line.strip()]
