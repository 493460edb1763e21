"""Finding an encoder's files."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from crfrank.errors import InputError, import_extra

_SETTINGS = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # in order of preference
# What architectures call their depth and their width.
_SHAPE_KEYS = (
    ("num_hidden_layers", "n_layers", "n_layer", "num_layers", "encoder_layers"),
    ("hidden_size", "dim", "n_embd", "d_model", "emb_dim"),
)


class Source(NamedTuple):
    name: str  # as a saved model remembers it: NAME@COMMIT on the hub, or an absolute path
    folder: Path
    depth: int  # the number of layers
    width: int


@cache
def locate(name: str) -> Source:
    """The encoder in a folder, or else NAME or NAME@REVISION on the hub. Downloads are reused."""
    if Path(name).expanduser().is_dir():
        folder = Path(name).expanduser().resolve()
        name = str(folder)
    else:
        repository, _, revision = name.partition("@")
        folder = _download(repository, revision or None)
        name = f"{repository}@{folder.name}"  # the hub's cache names a snapshot by its commit
    if not (folder / "config.json").is_file() or not weight_files(folder):
        raise InputError("this is no encoder: it needs a config.json and PyTorch weights", name)
    return Source(name, folder, *_shape(folder / "config.json"))


def _download(name: str, revision: str | None) -> Path:
    hub = import_extra("huggingface_hub", "encoder")
    try:
        config = hub.try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
        for weights in _WEIGHTS:
            patterns = {"allow_patterns": [*_SETTINGS, weights], "ignore_patterns": ["*/*"]}
            folder = Path(hub.snapshot_download(name, revision=revision, **patterns))
            if weight_files(folder):
                break
    except hub.errors.GatedRepoError as error:
        raise InputError(
            f"the encoder {name} is gated: accept its terms on the Hugging Face hub, "
            "and log in with `hf auth login`"
        ) from error
    # The hub's errors derive from OSError and from those of its HTTP library, such as a proxy's.
    except (*hub.errors.HfHubHTTPError.__bases__, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"the encoder {name} is not a folder, and the Hugging Face hub did not give it: {cause}"
        ) from error
    return folder


def _is_complete(folder: Path) -> bool:
    """Whether a download ran to its end. For weights in shards, only the hub can tell."""
    has_vocabulary = any(folder.glob("tokenizer.json")) or any(folder.glob("vocab.*"))
    has_weights = [path.stem for path in weight_files(folder)] in (["model"], ["pytorch_model"])
    return has_vocabulary and has_weights and (folder / "tokenizer_config.json").is_file()


def weight_files(folder: Path) -> list[Path]:
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in _WEIGHTS)), [])


def _shape(config: Path) -> list[int]:
    try:
        settings = json.loads(config.read_bytes())
        return [next(int(settings[key]) for key in keys if key in settings) for keys in _SHAPE_KEYS]
    except (ValueError, TypeError, StopIteration) as error:
        raise InputError("this does not give the encoder's layers and width", config) from error
