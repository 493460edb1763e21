"""The vectors that `Encoder` gives, as a differentiable function of its top layers."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from crfrank.encoder.network import encoding
from crfrank.encoder.top_layers import TopLayers
from crfrank.encoder.vectors import Encoder, Spans
from crfrank.runtime.jobs import batches

_MOST_CHUNKS = 4  # of one row; training ignores the rest of a longer text
_SUBWORDS_AT_ONCE = 2048


class SpanVectors(nn.Module):
    def __init__(self, encoder: Encoder, spans: Spans) -> None:
        super().__init__()
        self._frozen, self._members = encoder.frozen_states(), spans.members
        network = self._network = self._frozen.network
        self.device = network.device
        tuned = range(self._frozen.layer, encoder.layers[-1])
        self.layers = TopLayers({n: network.layers[n] for n in tuned}, network.heads)
        with encoding:
            self._chunks = network.chunks(spans.cleaned().passages)
        first_words = np.cumsum([0, *map(len, spans.passages)])
        # For each chunk and position, the column of its word in `members`, or -1.
        self._words = [
            np.where(chunk.words < 0, -1, chunk.words + first_words[chunk.passage])
            for chunk in self._chunks
        ]
        chunks_of_rows = self._members @ _incidence(self._words, self._members.shape[1]).T
        self._chunks_of = [own[:_MOST_CHUNKS] for own in chunks_of_rows.tolil().rows]
        # The others have no subword, so nothing can change their vectors of zeros.
        self.rows = np.flatnonzero(list(map(len, self._chunks_of)))

    def by_chunk(self, rows: np.ndarray) -> list[list[int]]:
        """The rows in groups that one pass of the encoder serves."""
        groups: dict[int, list[int]] = {}
        for row in rows.tolist():
            groups.setdefault(self._chunks_of[row][0], []).append(row)
        return list(groups.values())

    def in_parts(self, groups: Sequence[list[int]]) -> Iterator[np.ndarray]:
        """The rows of these groups, as many at a time as take little memory."""

        def subwords(group: list[int]) -> int:
            return sum(len(self._words[chunk]) for chunk in self._chunks_in(group))

        return map(np.concatenate, batches(groups, subwords, _SUBWORDS_AT_ONCE))

    def forward(self, rows: np.ndarray, noise: torch.Generator | None = None) -> Tensor:
        """(rows, width): the direction of the sum of the directions of each row's words."""
        chunks, members = self._chunks_in(rows.tolist()), self._members[rows]
        words = np.unique(members.indices)
        lengths = np.array([len(self._words[chunk]) for chunk in chunks])
        present = np.arange(lengths.max()) < lengths[:, None]
        owners = np.full(present.shape, -1)
        owners[present] = np.concatenate([self._words[chunk] for chunk in chunks])
        wanted = np.isin(owners, words)
        states = np.concatenate(self._frozen.of([self._chunks[chunk] for chunk in chunks]))
        inputs = map(self._tensor, (states.astype(np.float32), present, wanted))
        with torch.autocast("cpu", torch.bfloat16, enabled=self._network.is_bfloat16):
            outputs = self.layers(*inputs, noise).float()
        places = self._tensor(np.searchsorted(words, owners[wanted]))
        sums = outputs.new_zeros((len(words), outputs.shape[1])).index_add(0, places, outputs)
        unit = nn.functional.normalize
        return unit(self._tensor(members[:, words].toarray()) @ unit(sums))

    def _chunks_in(self, rows: list[int]) -> list[int]:
        return sorted({chunk for row in rows for chunk in self._chunks_of[row]})

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def _incidence(lists: Sequence[np.ndarray], width: int) -> sparse.csr_array:
    """A row for each list, with a 1 for each of its numbers that is not negative."""
    kept = [np.unique(numbers[numbers >= 0]) for numbers in lists]
    columns, starts = np.concatenate([np.empty(0, int), *kept]), np.cumsum([0, *map(len, kept)])
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(lists), width))
