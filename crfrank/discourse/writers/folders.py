"""Writing a folder of files, none of which appears before all are whole."""

import filecmp
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from crfrank.discourse.text.document import Document
from crfrank.discourse.writers.documents import DistinctNames
from crfrank.errors import InputError
from crfrank.runtime.files import PathName

_LONGEST_NAME = 200  # bytes


class FolderDraft:
    """The files written so far. The user did not choose their names, so none may replace a file."""

    def __init__(self, folder: Path, draft: Path) -> None:
        self.folder, self._draft, self._stems = folder, draft, DistinctNames()
        self.metadata: list[str] = []  # a line of JSON for each document with attributes

    def stem_for(self, document: Document) -> str:
        """A file name of its own for a document, whose name may be anything."""
        stem = (
            re.sub(r"[^\w-]", "_", document.name).encode()[:_LONGEST_NAME].decode(errors="ignore")
        )
        stem = self._stems.distinct(stem or "text")
        if document.attributes:
            row = {**document.attributes, "file": stem}
            self.metadata.append(json.dumps(row, ensure_ascii=False) + "\n")
        return stem

    @contextmanager
    def open(self, name: str) -> Iterator[IO[str]]:
        file, target = self._draft / name, self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        if target.exists() and not filecmp.cmp(file, target, shallow=False):
            cause = "this file is in the way, and may hold your own work"
            raise InputError(f"{cause}: delete it, or choose another folder", target)

    def write(self, name: str, text: str) -> None:
        with self.open(name) as stream:
            stream.write(text)


@contextmanager
def filling_folder(folder: PathName | None) -> Iterator[FolderDraft]:
    if folder is None or str(folder) == "-":
        raise InputError("this format has several files: name a folder with `output=`")
    folder = Path(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError("this format has several files, and this is not a folder", nearest)
    with TemporaryDirectory(".part", ".crfrank-", nearest) as draft:
        yield (files := FolderDraft(folder, Path(draft)))
        if files.metadata:
            files.write("metadata.jsonl", "".join(files.metadata))
        for file in list(filter(Path.is_file, Path(draft).rglob("*"))):
            target = folder / file.relative_to(draft)
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
