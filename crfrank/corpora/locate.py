"""From the name of a corpus to its folder and files on this machine."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from crfrank.corpora.catalogue import CORPORA, INSTANCE_SETS
from crfrank.corpora.recasting import recast
from crfrank.errors import InputError
from crfrank.runtime.files import PathName


def corpus_of(name: str) -> str:
    """The corpus that a name such as `pcc`, `gum:dev` or `yeast` is, or is part of."""
    name = name.partition(":")[0].lower()
    if name in INSTANCE_SETS:
        return INSTANCE_SETS[name].corpus
    if name not in CORPORA:
        raise InputError(f"there is no corpus named {name!r}: see `crfrank corpus list`")
    return name


def homes() -> list[Path]:
    """The folders that hold corpora, in the order in which they are searched."""
    chosen = os.environ.get("CRFRANK_CORPORA")
    return [*([Path(chosen)] if chosen else []), user_cache_path("crfrank") / "corpora"]


def find(name: str) -> Path | None:
    folders = (home / corpus_of(name) for home in homes())
    return next((folder for folder in folders if folder.is_dir()), None)


def locate(name: str) -> Path:
    """The folder of a named corpus, or an error that says how to get it."""
    if folder := find(name):
        return folder
    corpus = corpus_of(name)
    advice = CORPORA[corpus].advice(homes()[0] / corpus)
    raise InputError(f"the corpus {corpus} is not on this machine: {advice}")


def located(source: str) -> str:
    """`gum:dev` with the corpus's path, since a folder `gum` in the current one would win."""
    name, colon, split = source.partition(":")
    return f"{locate(name)}{colon}{split}"


def instance_files(source: PathName) -> list[PathName]:
    """The files meant by a path, or a name such as `enron:test`, `enron:train+test` or `enron`."""
    name, _, wanted = str(source).lower().partition(":")
    if Path(source).is_file() or name not in INSTANCE_SETS:
        if name in CORPORA and not Path(source).exists():
            raise InputError(
                f"{name} is no set of instances: see `crfrank corpus list`, "
                "and `crfrank connectives extract` for discourse corpora"
            )
        return [source]
    splits = INSTANCE_SETS[name].splits
    if unknown := [split for split in wanted.split("+") if wanted and split not in splits]:
        raise InputError(f"{name} has the splits {', '.join(splits)}, but not {unknown[0]!r}")
    folder = locate(name)
    parts = [splits[split] for split in (wanted.split("+") if wanted else splits)]
    if layout := INSTANCE_SETS[name].layout:
        return [recast(layout, folder, part) for part in parts]
    files = [folder / part for part in parts]
    if absent := [file for file in files if not file.exists()]:
        advice = CORPORA[folder.name].advice(folder)
        raise InputError(f"this copy lacks {absent[0].name}: move it away, and {advice}", folder)
    return list(files)
