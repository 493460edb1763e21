"""Finding an encoder's files, and telling one set of weights from another."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from crfrank.errors import InputError, import_extra

_SETTINGS = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference
_SAMPLES, _SAMPLE_BYTES = 256, 4096
# What architectures call their depth and their width.
_SHAPE_KEYS = (
    ("num_hidden_layers", "n_layers", "n_layer", "num_layers", "encoder_layers"),
    ("hidden_size", "dim", "n_embd", "d_model", "emb_dim"),
)


class Source(NamedTuple):
    name: str  # as a saved model remembers it: the name on the hub, or an absolute path
    folder: Path
    fingerprint: str
    depth: int  # the number of layers
    width: int


@cache
def locate(name: str) -> Source:
    """The encoder in a folder, or else on the hub. One that is already downloaded is reused."""
    if Path(name).expanduser().is_dir():
        folder = Path(name).expanduser().resolve()
        name = str(folder)
    else:
        folder = _download(name)
    if not (folder / "config.json").is_file() or not _weight_files(folder):
        raise InputError("this is no encoder: it needs a config.json and PyTorch weights", name)
    return Source(name, folder, _fingerprint(folder), *_shape(folder / "config.json"))


def _download(name: str) -> Path:
    hub = import_extra("huggingface_hub", "encoder")
    try:
        config = hub.try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
        for weights in _WEIGHTS:
            patterns = {"allow_patterns": [*_SETTINGS, weights], "ignore_patterns": ["*/*"]}
            folder = Path(hub.snapshot_download(name, **patterns))
            if _weight_files(folder):
                break
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"the encoder {name} is not a folder, and the Hugging Face hub did not give it: {cause}"
        ) from error
    return folder


def _is_complete(folder: Path) -> bool:
    """Whether a download ran to its end. For weights in shards, only the hub can tell."""
    has_vocabulary = any(folder.glob("tokenizer.json")) or any(folder.glob("vocab.*"))
    return has_vocabulary and [path.stem for path in _weight_files(folder)] in (
        ["model"],
        ["pytorch_model"],
    )


def _weight_files(folder: Path) -> list[Path]:
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in _WEIGHTS)), [])


def _fingerprint(folder: Path) -> str:
    """A hash of samples from all over the weights: reading the whole would take seconds."""
    digest = hashlib.sha256()
    for path in _weight_files(folder):
        size = path.stat().st_size
        with path.open("rb") as stream:
            for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
                stream.seek(start)
                digest.update(stream.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]


def _shape(config: Path) -> list[int]:
    try:
        settings = json.loads(config.read_bytes())
        return [next(int(settings[key]) for key in keys if key in settings) for keys in _SHAPE_KEYS]
    except (ValueError, TypeError, StopIteration) as error:
        raise InputError("this does not give the encoder's layers and width", config) from error
