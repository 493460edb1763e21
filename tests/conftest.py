import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("CRFRANK_CORPORA"):
        pytest.skip("set CRFRANK_CORPORA to the folder of public corpora")
    return Path(os.environ["CRFRANK_CORPORA"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With CRFRANK_NO_SKIPS set, as in CI, a test that skips has failed."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CRFRANK_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"{item.nodeid} skipped: {report.longrepr[2]}"
    return report
