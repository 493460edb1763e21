from tests.discourse.senses.conftest import occurrence, parsed  # noqa: F401
