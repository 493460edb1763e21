"""What the figures were measured on."""

import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.measure import CORES
from benchmarks.sections import Settings
from crfrank.reports.tables import Table

OURS = ("numpy", "scipy", "numba", "distributed")
PEERS = (
    "scikit-learn",
    "libmultilabel",
    "napkinxc",
    "fasttext",
    "hiclass",
    "scikit-multilearn-ng",
    "cleanlab",
)


def machine(settings: Settings) -> Iterator[Table]:
    described = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", described)
    vectors = [flag for flag in ("avx2", "avx512f", "asimd") if flag in described.split()]
    rows = [
        [
            "Processor",
            ", ".join([name[1] if name else platform.machine(), f"{CORES} cores", *vectors]),
        ],
        ["Memory", f"{psutil.virtual_memory().total / 2**30:.0f} GiB"],
        ["Software", f"{platform.system()}, Python {platform.python_version()}, {_versions(OURS)}"],
        ["Peers", _versions(PEERS)],
    ]
    yield Table("", ["Machine", ""], rows)


def _versions(packages: tuple[str, ...]) -> str:
    return ", ".join(f"{package} {version(package)}" for package in packages)
