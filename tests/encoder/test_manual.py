import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
PAGE = "".join((DOCS / name).read_text("utf-8") for name in ("encoders.md", "multilingual.md"))


def test_the_python_example_holds():
    pytest.importorskip("transformers", reason="needs the encoder extra")
    [example] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(example, {})
