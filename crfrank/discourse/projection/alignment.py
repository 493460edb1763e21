"""Word alignments: read from Pharaoh files, or made by eflomal or a multilingual encoder."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crfrank.discourse.projection.parallel import ParallelCorpus, ParallelSentence
from crfrank.encoder.vectors import Encoder, unit
from crfrank.errors import InputError, import_extra
from crfrank.formats.text import read_lines, source_name
from crfrank.runtime.files import PathName

# The positions of a source and a target word in their sentences, counting from 0.
Links = frozenset[tuple[int, int]]

_LINK = re.compile(r"(\d{1,9})[-?pP](\d{1,9})")  # gold alignments mark "possible" with ? or p
_DEPTH = 2 / 3  # where multilingual encoders depend least on the language


def read_pharaoh(file: PathName, corpus: ParallelCorpus, encoding: str = "utf-8") -> list[Links]:
    """A line such as `0-0 1-2 2-1` for each pair of sentences, the source word first."""
    name, lines = source_name(file), list(read_lines(file, encoding))
    if len(lines) < len(corpus) or any(text.strip() for _, text in lines[len(corpus) :]):
        raise InputError(f"{len(lines):,} lines do not align {len(corpus):,} sentence pairs", name)
    return [
        frozenset(_link(item, source, target, name, number) for item in text.split())
        for (number, text), (source, target) in zip(lines, corpus, strict=False)
    ]


def _link(
    item: str, source: ParallelSentence, target: ParallelSentence, file: str, line: int
) -> tuple[int, int]:
    if not (match := _LINK.fullmatch(item)):
        raise InputError(f"{item[:20]!r} is no link such as 3-4", file, line)
    left, right = int(match[1]), int(match[2])
    if left >= len(source.tokens) or right >= len(target.tokens):
        raise InputError(
            f"the link {item} lies outside sentences of {len(source.tokens)} and "
            f"{len(target.tokens)} words; words count from 0, and the source comes first",
            file,
            line,
        )
    return left, right


def align_with_eflomal(corpus: ParallelCorpus) -> list[Links]:
    """The links found in both directions. eflomal samples without a seed, so runs differ."""
    aligner = import_extra("eflomal", "align").Aligner()
    with TemporaryDirectory() as folder:
        files = [str(Path(folder) / name) for name in ("forward", "reverse")]
        aligner.align(_as_lines(corpus.source), _as_lines(corpus.target), *files)
        forward, reverse = (read_pharaoh(file, corpus) for file in files)
    return list(map(frozenset.intersection, forward, reverse))


def _as_lines(sentences: Iterable[ParallelSentence]) -> list[str]:
    """CoNLL-U allows a space within a word, where eflomal would see two."""
    return [" ".join("".join(word.split()) for word in s.words) + "\n" for s in sentences]


def align_with_encoder(corpus: ParallelCorpus, name: str) -> list[Links]:
    """Links between words that are each other's nearest (Jalili Sabet et al. 2020)."""
    encoder = Encoder.named(name, [_DEPTH])
    vectors: Iterator[np.ndarray] = encoder.words([s.words for pair in corpus for s in pair])
    return [_mutually_nearest(s[:, 0], t[:, 0]) for s, t in zip(vectors, vectors, strict=True)]


def _mutually_nearest(source: np.ndarray, target: np.ndarray) -> Links:
    # Subtract each sentence's mean vector, which mostly encodes its language.
    similarity = unit(source - source.mean(axis=0)) @ unit(target - target.mean(axis=0)).T
    back = similarity.argmax(axis=0)
    forth = enumerate(similarity.argmax(axis=1).tolist())
    return frozenset((left, right) for left, right in forth if back[right] == left)
