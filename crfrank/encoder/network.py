"""Loading and running the transformer."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from crfrank.encoder.changes import Changes, Layer, layers_of, named_parameters
from crfrank.encoder.source import Source
from crfrank.encoder.windows import windows
from crfrank.errors import InputError, import_extra

WINDOW = 512  # subwords at most, even if the encoder allows more: attention is quadratic
BATCH = {"cpu": 512, "gpu": 16_384}  # subwords; a CPU is fastest while a batch fits its cache
JOINER = "\u2060"  # opens a word that follows the last one without a space
_BFLOAT16_WIDTH = 256  # narrower encoders spend too little time on matrix products to gain
_SAFE_LOADING = {"trust_remote_code": False, "local_files_only": True}
_UNUSED_PARTS = ("pooler.", "decoder.")
_POSITIONS_FIRST = ("xlnet",)  # between their layers, states are (positions, rows, width)

# Threads share a network, whose hooks and tokenizer serve one at a time. Parallel folds also need
# the same vectors: one computes them, and the others wait for the cache.
encoding = Lock()


class _LastLayerReached(Exception):
    """Ends a forward pass at the last layer that is wanted."""


class Chunk(NamedTuple):
    """As much of a passage as the transformer reads at once."""

    passage: int
    ids: tuple[int, ...]  # with the special tokens
    words: np.ndarray  # for each id its word in the passage, or -1 if it is only context


class Network:
    def __init__(self, source: Source, changes: Changes | None = None) -> None:
        self._torch, self._name = import_extra("torch", "encoder"), source.name
        self.device = self._torch.accelerator.current_accelerator(check_available=True) or "cpu"
        # With bfloat16 instructions, a CPU gives nearly the same vectors three times as fast.
        supported = self.device == "cpu" and self._torch.cpu._is_avx512_bf16_supported()
        self.is_bfloat16 = supported and source.width >= _BFLOAT16_WIDTH
        self._tokenizer, model = _load(source, "bfloat16" if self.is_bfloat16 else "float32")
        self._model = model.to(self.device).eval()
        self._depth = source.depth
        lists = (m for m in model.modules() if isinstance(m, self._torch.nn.ModuleList))
        self._blocks = next((blocks for blocks in lists if len(blocks) == source.depth), None)

        framed = self._tokenizer("a", return_special_tokens_mask=True)
        inner = np.flatnonzero(np.equal(framed["special_tokens_mask"], 0))
        self._opening = framed["input_ids"][: inner[0]]
        self._closing = framed["input_ids"][inner[-1] + 1 :]
        positions = getattr(model.config, "max_position_embeddings", None) or -1  # -1: no limit
        # RoBERTa and similar models reserve two positions.
        length = WINDOW if positions < 0 else min(WINDOW, positions - 2)
        self._window = length - len(self._opening) - len(self._closing)
        if self._window < 1:
            raise InputError(f"this encoder reads only {positions} positions", source.name)
        if changes:
            self._add(changes)

    @cached_property
    def layers(self) -> list[Layer]:
        """Only for an encoder that can be fine-tuned."""
        return layers_of(self._blocks, self._model.config, self._name)

    @property
    def heads(self) -> int:
        return self._model.config.num_attention_heads

    def chunks(self, passages: Sequence[Sequence[str]]) -> list[Chunk]:
        chunks = []
        for number, (ids, owners) in enumerate(zip(*self._split(passages), strict=True)):
            for read, kept in windows(len(ids), self._window):
                framed = (*self._opening, *ids[read.start : read.stop], *self._closing)
                words = np.full(len(framed), -1)
                first = len(self._opening) + kept.start - read.start
                words[first : first + len(kept)] = owners[kept.start : kept.stop]
                chunks.append(Chunk(number, framed, words))
        return chunks

    def states(
        self, chunks: Sequence[Chunk], layers: Sequence[int]
    ) -> Iterator[tuple[Chunk, np.ndarray]]:
        """Each chunk with its (layers, subwords, width), the longest first."""
        waiting = sorted(chunks, key=lambda chunk: -len(chunk.ids))
        budget = BATCH["cpu" if self.device == "cpu" else "gpu"]
        while waiting:
            size = max(1, budget // len(waiting[0].ids))
            batch, waiting = waiting[:size], waiting[size:]
            for chunk, states in zip(batch, self._run(batch, layers), strict=True):
                yield chunk, states[:, : len(chunk.ids)]

    def _add(self, changes: Changes) -> None:
        parameters = named_parameters(dict(enumerate(self.layers)))
        for name, change in changes.tensors.items():
            if name not in parameters or parameters[name].shape != change.shape:
                raise InputError(f"the model's tensor {name} does not fit this encoder", self._name)
            before = parameters[name].data
            after = before.float() + self._torch.tensor(change, device=self.device)
            parameters[name].data = after.to(before.dtype)

    def _split(self, passages: Sequence[Sequence[str]]) -> tuple[list[list[int]], list[np.ndarray]]:
        """Each passage's subwords, and the first word that each reaches into."""
        spaced = [
            [
                word[1:] if word.startswith(JOINER) else " " * bool(n) + word
                for n, word in enumerate(words)
            ]
            for words in passages
        ]
        split = self._tokenizer(
            list(map("".join, spaced)),
            add_special_tokens=False,
            split_special_tokens=True,  # a "[SEP]" in the user's text is text
            return_offsets_mapping=True,
            verbose=False,
        )
        owners = []
        for words, offsets in zip(spaced, split["offset_mapping"], strict=True):
            reached = [min(start + 1, end) for start, end in offsets]
            owners.append(np.searchsorted(np.cumsum(list(map(len, words))), reached))
        return split["input_ids"], owners

    def _run(self, chunks: Sequence[Chunk], layers: Sequence[int]) -> np.ndarray:
        """(chunks, layers, positions, width)"""
        torch = self._torch
        framed = [torch.tensor(chunk.ids) for chunk in chunks]
        pad = partial(torch.nn.utils.rnn.pad_sequence, batch_first=True)
        inputs = {
            "input_ids": pad(framed, padding_value=self._tokenizer.pad_token_id or 0),
            "attention_mask": pad([torch.ones_like(row) for row in framed]),
        }
        with torch.inference_mode():
            states = self._states({k: v.to(self.device) for k, v in inputs.items()}, layers)
            return torch.stack([states[layer] for layer in layers], dim=1).float().cpu().numpy()

    def _states(self, inputs: dict[str, Any], layers: Sequence[int]) -> Any:
        """The hidden states by layer, without running the layers above those wanted."""
        if self._blocks is None or self._depth in layers:
            return self._model(**inputs, output_hidden_states=True).hidden_states
        states = {}

        def keep(layer: int, _: Any, arguments: tuple, named: dict[str, Any]) -> None:
            states[layer] = arguments[0] if arguments else named["hidden_states"]
            if self._model.config.model_type in _POSITIONS_FIRST:
                states[layer] = states[layer].transpose(0, 1)
            if layer == max(layers):
                raise _LastLayerReached

        with ExitStack() as hooks, suppress(_LastLayerReached):
            for layer in layers:
                watch = self._blocks[layer].register_forward_pre_hook
                hooks.enter_context(watch(partial(keep, layer), with_kwargs=True))
            self._model(**inputs)
        return states


def tensors(source: Source) -> Iterator[np.ndarray]:
    """The weights that vectors depend on, in float32. Copies differ in their heads and poolers."""
    _, model = _load(source, "float32")
    for name, parameter in model.named_parameters():
        if not name.startswith(_UNUSED_PARTS):
            yield np.ascontiguousarray(parameter.detach().numpy(), "<f4")


def _load(source: Source, precision: str) -> tuple[Any, Any]:
    transformers = import_extra("transformers", "encoder")
    try:
        with _quiet(transformers.logging):
            options = {**_SAFE_LOADING, "config": _config(transformers, source)}
            tokenizer = transformers.AutoTokenizer.from_pretrained(source.folder, **options)
            model, report = transformers.AutoModel.from_pretrained(
                source.folder, dtype=precision, output_loading_info=True, **options
            )
    except Exception as error:  # each file format and architecture has errors of its own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"this encoder cannot be loaded: {cause}", source.name) from error
    if len(tokenizer) <= len(tokenizer.all_special_ids) or not tokenizer.is_fast:
        raise InputError("this encoder needs a tokenizer.json", source.name)
    # transformers fills what is missing with random numbers.
    if missing := [key for key in report["missing_keys"] if not key.startswith(_UNUSED_PARTS)]:
        raise InputError(f"this encoder has no weights for {min(missing)}", source.name)
    return tokenizer, model.get_encoder() if model.config.is_encoder_decoder else model


def _config(transformers: Any, source: Source) -> Any:
    settings, _ = transformers.PretrainedConfig.get_config_dict(source.folder)
    if "model_type" in settings:
        return transformers.AutoConfig.from_pretrained(source.folder, **_SAFE_LOADING)
    # Older models, deepset/gbert-base among them, name only their architecture.
    return getattr(transformers, settings["architectures"][0]).config_class.from_dict(settings)


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Hide the warning of transformers that the prediction head is not loaded."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
