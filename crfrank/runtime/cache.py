"""Where results that are slow to compute are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_path(name: str) -> Path:
    return Path(os.environ.get("CRFRANK_CACHE") or user_cache_path("crfrank")) / name
