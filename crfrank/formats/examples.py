"""Where the example data is."""

from pathlib import Path


def example_file(name: str) -> Path:
    """A file of `data/`, which lies inside the installed package and beside it in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "data" / name
    return installed if installed.exists() else package.parent / "data" / name
