"""A shelf's rows, and bringing the shelves up to date with the log and the notes."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from apx_ls.apc.notes import standing_notes
from apx_ls.db.find import Source, messages_on
from apx_ls.home import forgotten, private
from apx_ls.home.locks import locked
from apx_ls.ledger.log import Log
from apx_ls.ledger.store import Store
from apx_ls.recall import shelves
from apx_ls.recall.embedding import encoder_of
from apx_ls.recall.fusing import fingerprint, turn_of
from apx_ls.recall.model import Model
from apx_ls.recall.passages import passages_in, passages_of
from apx_ls.recall.shortlist import can_be_recalled

Rows = NDArray[np.void]
Text = tuple[str, int, int, list[str]]
"""A message's id, its turn, its time and its passages."""

_MOST_PASSAGES = 200
"""Of one message, from its two ends. What is longer is a pasted file, and is found by its words."""


def read_shelf(path: Path, model: Model) -> tuple[str | None, Rows]:
    """What it was made from, and its rows. A missing or foreign one has neither."""
    row = _row(model)
    try:
        with path.open("rb") as file:
            if (sources := shelves.sources_in(file, model)) is not None:
                return sources, np.frombuffer(file.read(), row)
    except FileNotFoundError:
        pass
    except ValueError:  # Cut short; without it, the day is embedded again.
        path.unlink(missing_ok=True)
    return None, np.empty(0, row)


def update(log: Log, model: Model, advanced: Callable[[float], None], wait: float) -> None:
    """The notes, then the newest days first. `advanced` hears the share that is done.

    Raises Busy if another process is at it after `wait`.
    """
    with locked(Path(f"{log.store.state}.vectors.lock"), wait):
        if shelves.notes_are_behind(log, model):
            _update_notes(log, model)
        stores = log.visible_stores
        work = [(s, day, s.size(day)) for s in stores for day in shelves.days_behind(s, model)]
        total, done = sum(size for _, _, size in work) or 1, 0
        for store, day, size in work:
            _update_day(store, day, model)
            advanced((done := done + size) / total)


def _update_notes(log: Log, model: Model) -> None:
    generation, notes = forgotten.generation(), standing_notes(log.project)
    texts = [
        ("", turn_of(note), note.time, [*passages_in(shelves.note_text(note))]) for note in notes
    ]
    path = shelves.shelf(log.store, shelves.NOTES)
    _write(path, model, shelves.notes_signature(notes), texts, generation)


def _update_day(store: Store, day: int, model: Model) -> None:
    generation, signature = forgotten.generation(), store.signature(day)
    messages = filter(can_be_recalled, messages_on(Source(store), day))
    texts = [(each.id, turn_of(each), each.time, passages_of(each)) for each in messages]
    _write(shelves.shelf(store, day), model, signature, texts, generation)


def _write(
    path: Path, model: Model, sources: str, texts: Iterable[Text], generation: object
) -> None:
    """Only passages that the shelf did not have are embedded."""
    known = {int(r["passage"]): (r["scale"], r["vector"]) for r in read_shelf(path, model)[1]}
    rows = []
    for message_id, turn, time, passages in texts:
        del passages[_MOST_PASSAGES // 2 : -_MOST_PASSAGES // 2]
        for passage in passages:
            if (key := fingerprint(passage)) not in known:
                vector = encoder_of(model).passage(passage)
                scale = np.abs(vector).max() / 127
                known[key] = scale, (vector / scale).round()
            rows.append((message_id, turn, time, key, *known[key]))
    data = np.array(rows, _row(model)).tobytes()
    private.replace_file(path, shelves.heading(model, sources) + data)
    if forgotten.generation() != generation:  # `forget` does not wait for us.
        path.unlink(missing_ok=True)


def _row(model: Model) -> np.dtype[np.void]:
    names = [("message", "S12"), ("turn", "<u8"), ("time", "<i8"), ("passage", "<u8")]
    return np.dtype([*names, ("scale", "<f4"), ("vector", "i1", model.size)])
