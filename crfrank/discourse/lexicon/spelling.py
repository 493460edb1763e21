"""One spelling for each sense, whichever corpus or lexicon it comes from."""

import re
from collections import defaultdict
from functools import cache, lru_cache

from crfrank.discourse.lexicon.taxonomies import PDTB2, PDTB3, VERSLEY, nodes

_KNOWN = tuple(nodes(PDTB3 + PDTB2 + VERSLEY))
# Variants found in published corpora and lexicons, as they look once folded.
_VARIANTS = {
    "asexcpt": "asexcept",
    "ascondition": "ascond",
    "conditon": "condition",
    "epistemiccause": "evidence",
    "evaluative": "antithesis",
}


@lru_cache(maxsize=4096)
def normalise_sense(sense: str) -> str:
    """The usual spelling of a path in a built-in taxonomy. Any other sense stays as it is."""
    sense = sense.strip()
    return sense if sense in _KNOWN else _paths_by_spelling().get(_fold(sense), sense)


def place_sense(name: str, taxonomy: tuple[str, ...]) -> str:
    """The whole path of a sense that is given by its last step, if the taxonomy has just one."""
    paths = _paths_by_last_step(taxonomy).get(_fold(name), [])
    return paths[0] if len(paths) == 1 else normalise_sense(name)


def _fold(sense: str) -> str:
    # TED-MDB glosses a direction in brackets. Any other bracket is part of the user's own sense.
    folded = re.sub(r"\(arg[12]-[^()]*\)|[\s_-]", "", sense.casefold()).replace(":", ".")
    for variant, usual in _VARIANTS.items():
        folded = folded.replace(variant, usual)
    return folded


@cache
def _paths_by_spelling() -> dict[str, str]:
    # Reversed, so that PDTB-3 wins where two taxonomies differ in letter case alone.
    return {_fold(path): path for path in reversed(_KNOWN)}


@cache
def _paths_by_last_step(taxonomy: tuple[str, ...]) -> dict[str, list[str]]:
    paths = defaultdict(list)
    for path in nodes(taxonomy):
        paths[_fold(path.rpartition(".")[2])].append(path)
    return paths
