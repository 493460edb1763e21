"""The model file: a zip of one JSON document and plain arrays. Loading it runs no code."""

import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from crfrank.encoder.saved import name_copy
from crfrank.errors import InputError
from crfrank.models.saving.migration import MIGRATIONS, Migration
from crfrank.runtime.files import PathName, replacing
from crfrank.runtime.state import State, expect

FORMAT_VERSION = 3
_MANIFEST = "model.json"
_ARRAY_KEY = "$array"
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    SyntaxError,  # this and the next, from the header of an array
    TokenError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_model(path: PathName, kind: str, state: State) -> None:
    arrays: list[np.ndarray] = []

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a {type(value).__name__} cannot be saved in a model file")
        arrays.append(value)
        return {_ARRAY_KEY: len(arrays) - 1}

    manifest = json.dumps(
        {"format": FORMAT_VERSION, "kind": kind, "state": state}, default=set_aside
    )
    with replacing(path, binary=True) as stream, zipfile.ZipFile(stream, "w") as archive:
        # A bare ZipInfo has a fixed date, so that equal models make equal files.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


@contextmanager
def reading_model(
    path: PathName,
    migrations: Sequence[Migration] = MIGRATIONS,
    encoder: str | None = None,
) -> Iterator[tuple[str, State]]:
    """The kind and state in a model file. `migrations` lead on from formats 1, 2 and so on.

    `encoder` names another copy of the model's encoder.
    Rebuild the model inside the block: whatever goes wrong there is reported as a damaged file.
    """
    with Path(path).open("rb") as stream, _damage_reported(path):
        with zipfile.ZipFile(stream) as archive:
            version, kind, state = _unpack(archive, Path(path).stat().st_size)
        expect(type(version) is int and version >= 1, "format")
        for migrate in migrations[version - 1 :]:
            state = migrate(kind, state)
    if version > FORMAT_VERSION:
        raise InputError(
            f"saved in model format {version}, but this crfrank reads up to format "
            f"{FORMAT_VERSION}: upgrade crfrank",
            path,
        )
    if encoder:
        name_copy(state, str(encoder))
    with _damage_reported(path):
        yield kind, state


@contextmanager
def _damage_reported(path: PathName) -> Iterator[None]:
    try:
        yield
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(f"damaged, or not a crfrank model ({error})", path) from error


def _unpack(archive: zipfile.ZipFile, size: int) -> tuple[int, str, State]:
    # Nothing is compressed, shared or read twice, so a small file never unpacks to a huge one.
    expect(all(m.compress_type == zipfile.ZIP_STORED for m in archive.infolist()), "compression")
    expect(sum(m.file_size for m in archive.infolist()) <= size, "sizes")
    expect(archive.testzip() is None, "checksum")

    unread = set(archive.namelist())

    def fetch(entry: dict[str, Any]) -> Any:
        if entry.keys() != {_ARRAY_KEY}:
            return entry
        name = f"{entry[_ARRAY_KEY]}.npy"
        expect(name in unread, "list of arrays")
        unread.remove(name)
        with archive.open(name) as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    manifest = json.loads(archive.read(_MANIFEST), object_hook=fetch)
    return manifest["format"], manifest.get("kind"), manifest.get("state")
