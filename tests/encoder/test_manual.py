import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
PAGE = "".join((DOCS / name).read_text("utf-8") for name in ("encoders.md", "multilingual.md"))


def test_the_python_example_holds():
    pytest.importorskip("transformers", reason="needs the encoder extra")
    [example] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(example, {})


@pytest.mark.parametrize("command", re.findall(r"(?m)^\$ crfrank (.*)", PAGE))
def test_the_commands_have_these_options(run, command):
    """Running them would take whole corpora and large encoders."""
    words = shlex.split(command)
    shown = run(*words[:2], "--help")
    assert not shown.status
    assert {word for word in words if word.startswith("-")} <= set(re.split(r"[\s,]+", shown.out))
