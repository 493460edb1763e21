"""Finding items by id, text, label or comment."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from crfrank.formats.tables.concordance import one_line
from crfrank.rows.tables import roles as role
from crfrank.runtime.strings import folded
from crfrank.web.log import Decision
from crfrank.web.task import AnnotationTask

_MOST_HITS = 100
_EXCERPT, _BEFORE_MATCH = 160, 40  # characters


class ItemSearch:
    def __init__(self, task: AnnotationTask) -> None:
        self._task, self._items = task, task.items

    def find(self, query: str, states: Mapping[int, Decision]) -> dict[str, Any]:
        """The rows with all of the query's words: first by id, then by label, then the others."""
        wanted, ids = folded(query), self._items.ids
        words, ranked = wanted.replace(">", " ").split(), []
        for row, text in enumerate(self._texts if words else ()):
            state = states.get(row)
            labels = folded(self._name(state)) if state else ""
            whole = f"{text} {labels} {folded(state.comment)}" if state else text
            if all(word in whole for word in words):
                is_by_label = all(word in labels for word in words)
                ranked.append((folded(ids[row]) != wanted, not is_by_label, row))
        hits = [
            {
                "row": row,
                "id": ids[row],
                "text": self._excerpt(row, words[0]),
                "labels": self._name(states.get(row)),
            }
            for *_, row in sorted(ranked)[:_MOST_HITS]
        ]
        return {"hits": hits, "total": len(ranked)}

    def _name(self, state: Decision | None) -> str:
        if state is None or state.is_open:
            return ""
        return (
            "skipped" if state.labels is None else " + ".join(state.labels) or self._task.no_label
        )

    def _excerpt(self, row: int, word: str) -> str:
        text = one_line(self._task.texts[row])
        start = max(text.lower().find(word) - _BEFORE_MATCH, 0) if len(text) > _EXCERPT else 0
        return "…" * bool(start) + text[start : start + _EXCERPT]

    @cached_property
    def _texts(self) -> list[str]:
        columns = (self._items.columns[name] for name in self._items.columns_of(role.TEXT))
        return [folded(" ".join(cells)) for cells in zip(self._items.ids, *columns, strict=True)]
