import json
import os
import subprocess
import sys

import pytest

from crfrank.runtime.jobs import batches


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not fork")
def test_forked_workers_answer_in_order():
    # In a new process, since PyTorch in this one would rule forking out.
    script = """
import json, os
from crfrank.runtime.jobs import stream_tasks
print(json.dumps([os.getpid(), *stream_tasks(lambda n: [n, os.getpid()], range(30), 2)]))"""
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ)
    parent, *results = json.loads(output)
    assert [n for n, _ in results] == list(range(30))
    assert [pid == parent for _, pid in results] == [True] * 2 + [False] * 28


def test_a_batch_ends_as_soon_as_it_is_full():
    assert list(batches(["ab", "c", "defg", "h"], len, 3)) == [["ab", "c"], ["defg"], ["h"]]
    assert list(batches([], len, 3)) == []
