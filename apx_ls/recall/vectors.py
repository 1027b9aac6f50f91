"""Embedding texts, keeping their vectors up to date, and finding those nearest to a question.

A message of more than 200 passages is embedded only at its two ends. Vectors take 424 bytes a
passage, and are built again after a change of model or a `forget`.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apx_ls.apc.notes import standing_notes
from apx_ls.cancelling import stop_if_cancelled
from apx_ls.db.find import Source, find_rows, messages_on
from apx_ls.db.query import Query
from apx_ls.errors import ApxError
from apx_ls.home import forgotten, private
from apx_ls.home.locks import locked
from apx_ls.log.ids import day_of
from apx_ls.log.project_log import Log
from apx_ls.log.store import Store
from apx_ls.recall import vector_files
from apx_ls.recall.passages import passages_in, passages_of
from apx_ls.recall.ranking import can_be_recalled, ends_of, fingerprint, turn_of
from apx_ls.recall.vector_files import GRAPH, PIECES, TOKENIZER, EmbeddingModel

Vector = NDArray[np.float32]
Rows = NDArray[np.void]
Text = tuple[str, int, int, list[str]]
"""A message's id, its turn, its time and its passages."""

_MOST_TOKENS = 384
_MOST_PASSAGES = 200
"""Of one message, from its two ends. What is longer is a pasted file, and is found by its words."""
_MOST_OF_A_QUESTION = 1000


class Encoder:
    def __init__(self, model: EmbeddingModel, folder: Path) -> None:
        # Unless told before it loads, it keeps a device id in the home and reports to its maker.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        self._model = model
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        try:
            self._ids_of = tokenizer_in(folder)
            self._session = onnxruntime.InferenceSession(
                folder / GRAPH, options, providers=["CPUExecutionProvider"]
            )
            self.passage("A model that loads may still take other inputs.")
        except Exception as error:  # Neither library has a base class for its errors.
            raise ApxError(f"The model {model.name} does not run: {error!s:.300}") from None

    def question(self, text: str) -> Vector:
        return self._embed(self._model.question_prefix + text)

    def passage(self, text: str) -> Vector:
        return self._embed(self._model.passage_prefix + text)

    def _embed(self, text: str) -> Vector:
        """One text at a time: on one thread a batch only adds padding and memory."""
        ids = np.array([self._ids_of(text)], np.int64)
        known = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {each.name: known[each.name] for each in self._session.get_inputs()}
        states = np.atleast_2d(self._session.run(None, inputs)[0][0])
        pooled = states[0] if self._model.pools_first else states.mean(axis=0)
        return np.asarray(pooled / np.linalg.norm(pooled), np.float32)


def tokenizer_in(folder: Path) -> Callable[[str], list[int]]:
    return _by_pieces(folder) if (folder / PIECES).exists() else _by_tokenizer(folder)


def _by_tokenizer(folder: Path) -> Callable[[str], list[int]]:
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    tokenizer.padding, tokenizer.truncation = None, Truncation(_MOST_TOKENS)
    compiled = tokenizer.compile()
    return lambda text: compiled.encode(text).ids


def _by_pieces(folder: Path) -> Callable[[str], list[int]]:
    """XLM-RoBERTa's vocabulary, for which `tokenizers` takes 350 MB. Its ids are one higher."""
    from sentencepiece import SentencePieceProcessor

    pieces = SentencePieceProcessor(model_proto=(folder / PIECES).read_bytes())
    start, end, unknown = 0, 2, 3

    def ids_of(text: str) -> list[int]:
        found = pieces.encode(text)[: _MOST_TOKENS - 2]
        return [start, *(piece + 1 if piece else unknown for piece in found), end]

    return ids_of


@lru_cache(maxsize=1)
def _encoder_of(model: EmbeddingModel) -> Encoder:
    return Encoder(model, model.folder)


def _read_vectors(path: Path, model: EmbeddingModel) -> tuple[str | None, Rows]:
    """What it was made from, and its rows. A missing or foreign one has neither."""
    row = _row(model)
    try:
        with path.open("rb") as file:
            if (sources := vector_files.sources_in(file, model)) is not None:
                return sources, np.frombuffer(file.read(), row)
    except FileNotFoundError:
        pass
    except ValueError:  # Cut short; without it, the day is embedded again.
        path.unlink(missing_ok=True)
    return None, np.empty(0, row)


def update(log: Log, model: EmbeddingModel, advanced: Callable[[float], None], wait: float) -> None:
    """The notes, then the newest days first. `advanced` hears the share that is done.

    Raises Busy if another process is at it after `wait`.
    """
    with locked(Path(f"{log.store.state}.vectors.lock"), wait):
        if vector_files.notes_are_behind(log, model):
            _update_notes(log, model)
        stores = log.visible_stores
        work = [(s, day, s.size(day)) for s in stores for day in vector_files.days_behind(s, model)]
        total, done = sum(size for _, _, size in work) or 1, 0
        for store, day, size in work:
            _update_day(store, day, model)
            advanced((done := done + size) / total)


def _update_notes(log: Log, model: EmbeddingModel) -> None:
    generation, notes = forgotten.generation(), standing_notes(log.project)
    texts = [
        ("", turn_of(note), note.time, [*passages_in(vector_files.note_text(note))])
        for note in notes
    ]
    path = vector_files.vector_file(log.store, vector_files.NOTES)
    _write(path, model, vector_files.notes_signature(notes), texts, generation)


def _update_day(store: Store, day: int, model: EmbeddingModel) -> None:
    generation, signature = forgotten.generation(), store.signature(day)
    messages = filter(can_be_recalled, messages_on(Source(store), day))
    texts = [(each.id, turn_of(each), each.time, passages_of(each)) for each in messages]
    _write(vector_files.vector_file(store, day), model, signature, texts, generation)


def _write(
    path: Path, model: EmbeddingModel, sources: str, texts: Iterable[Text], generation: object
) -> None:
    """Only passages that the file did not have are embedded."""
    known = {int(r["passage"]): (r["scale"], r["vector"]) for r in _read_vectors(path, model)[1]}
    rows = []
    for message_id, turn, time, passages in texts:
        del passages[_MOST_PASSAGES // 2 : -_MOST_PASSAGES // 2]
        for passage in passages:
            if (key := fingerprint(passage)) not in known:
                vector = _encoder_of(model).passage(passage)
                scale = np.abs(vector).max() / 127
                known[key] = scale, (vector / scale).round()
            rows.append((message_id, turn, time, key, *known[key]))
    data = np.array(rows, _row(model)).tobytes()
    private.replace_file(path, vector_files.heading(model, sources) + data)
    if forgotten.generation() != generation:  # `forget` does not wait for us.
        path.unlink(missing_ok=True)


def _row(model: EmbeddingModel) -> np.dtype[np.void]:
    names = [("message", "S12"), ("turn", "<u8"), ("time", "<i8"), ("passage", "<u8")]
    return np.dtype([*names, ("scale", "<f4"), ("vector", "i1", model.size)])


class Near(NamedTuple):
    score: float
    turn: int
    passage: int
    message: str
    source: Source | None
    """None for a note."""


class Nearest:
    """It keeps no vectors between questions: the system's file cache does that."""

    def __init__(self, model: EmbeddingModel, question: str, most: int) -> None:
        self._model, self._most = model, most
        self._wanted = _encoder_of(model).question(ends_of(question, _MOST_OF_A_QUESTION))
        self.days_behind = 0

    def notes(self, store: Store) -> list[Near]:
        _, rows = _read_vectors(vector_files.vector_file(store, vector_files.NOTES), self._model)
        return self._best(iter([(rows, None)]))

    def speech(self, sources: list[Source], query: Query) -> list[Near]:
        return self._best(
            (rows, source) for source in sources for rows in self._day_vectors(source, query)
        )

    def _day_vectors(self, source: Source, query: Query) -> Iterator[Rows]:
        allowed = _allowed(source, query)
        since, until = query.since, query.until
        for day in source.days(query):
            stop_if_cancelled()
            made_from, rows = _read_vectors(
                vector_files.vector_file(source.store, day), self._model
            )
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
