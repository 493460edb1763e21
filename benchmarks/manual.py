"""Putting a run's tables into the manual, between `<!-- name -->` and `<!-- /name -->`."""

import re
from pathlib import Path

from crfrank.runtime.files import replacing

DOCS = Path(__file__).parents[1] / "docs"


def write_block(name: str, text: str, docs: Path = DOCS) -> None:
    block = re.compile(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    for page in docs.glob("*.md"):
        changed, count = block.subn(lambda found: f"{found[1]}{text}\n{found[2]}", page.read_text())
        if count:
            with replacing(page) as stream:
                stream.write(changed)
            return
    raise LookupError(f"no page in {docs} has a block named {name}")
