"""The passages nearest in meaning to a question, by reading every shelf that the filters allow."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from apx_ls.cancelling import stop_if_cancelled
from apx_ls.db.find import Source, find_rows
from apx_ls.db.query import Query
from apx_ls.ledger.ids import day_of
from apx_ls.ledger.store import Store
from apx_ls.recall import shelves
from apx_ls.recall.embedding import encoder_of
from apx_ls.recall.model import Model
from apx_ls.recall.terms import ends_of
from apx_ls.recall.vectors import Rows, read_shelf

_MOST_OF_A_QUESTION = 1000


class Near(NamedTuple):
    score: float
    turn: int
    passage: int
    message: str
    source: Source | None
    """None for a note."""


class Nearest:
    """It keeps no vectors between questions: the system's file cache does that."""

    def __init__(self, model: Model, question: str, most: int) -> None:
        self._model, self._most = model, most
        self._wanted = encoder_of(model).question(ends_of(question, _MOST_OF_A_QUESTION))
        self.days_behind = 0

    def notes(self, store: Store) -> list[Near]:
        _, rows = read_shelf(shelves.shelf(store, shelves.NOTES), self._model)
        return self._best(iter([(rows, None)]))

    def speech(self, sources: list[Source], query: Query) -> list[Near]:
        return self._best(
            (rows, source) for source in sources for rows in self._shelves(source, query)
        )

    def _shelves(self, source: Source, query: Query) -> Iterator[Rows]:
        allowed = _allowed(source, query)
        since, until = query.since, query.until
        for day in source.days(query):
            stop_if_cancelled()
            made_from, rows = read_shelf(shelves.shelf(source.store, day), self._model)
            self.days_behind += made_from != source.store.signature(day)
            if since is not None:
                rows = rows[rows["time"] >= since]
            if until is not None and len(rows) and rows["time"].max() > until:
                rows = rows[rows["time"] <= until]
            if allowed is not None:
                rows = rows[np.isin(rows["message"], np.array(allowed[day], "S12"))]
            yield rows

    def _best(self, shelved: Iterator[tuple[Rows, Source | None]]) -> list[Near]:
        """Scored by their lead over the last of them, or over chance. Of equals, the first."""
        found: dict[int, Near] = {}
        floor = self._model.chance
        for rows, source in shelved:
            scores = rows["vector"].astype(np.float32) @ self._wanted * rows["scale"]
            above = np.flatnonzero(scores > floor)[::-1]
            chosen = rows[["turn", "passage", "message"]][above].tolist()
            for score, (turn, passage, name) in zip(scores[above].tolist(), chosen, strict=True):
                if passage not in found:
                    found[passage] = Near(score, turn, passage, name.decode("latin-1"), source)
            if len(found) > 2 * self._most:
                found = {near.passage: near for near in _sorted(found)[: self._most + 1]}
                floor = min(near.score for near in found.values())
        best = _sorted(found)
        floor = best[self._most].score if len(best) > self._most else floor
        return [near._replace(score=near.score - floor) for near in best[: self._most]]


def _sorted(found: dict[int, Near]) -> list[Near]:
    return sorted(found.values(), key=lambda near: near.score, reverse=True)


def _allowed(source: Source, query: Query) -> dict[int, list[str]] | None:
    """Each day's messages that pass the filters. None where the dates alone decide."""
    if not (source.stamps or query.where(since=None, until=None).filters):
        return None
    allowed = defaultdict(list)
    for _, (name,), _ in find_rows([source], query, "messages.id"):
        allowed[day_of(name)].append(name)
    return allowed
