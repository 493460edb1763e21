"""The forest as a layer of a torch network."""

from crfrank.errors import import_extra

import_extra("torch", "encoder")

from crfrank.nn.set_crf import SetCRF  # noqa: E402

__all__ = ["SetCRF"]
