"""The files that hold vectors: one for each day of a store, and one for the notes.

Each is a line that says what it was made from, then rows of numbers. None holds text.
"""

from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import orjson
from attrs import frozen

from apx_ls.apc.notes import Note, standing_notes
from apx_ls.home.paths import machine_state
from apx_ls.log.ids import digest
from apx_ls.log.project_log import Log
from apx_ls.log.store import Store

DEFAULT = "ibm-granite/granite-embedding-107m-multilingual"
GRAPH, TOKENIZER = "model.onnx", "tokenizer.json"
PIECES = "sentencepiece.bpe.model"
_LIBRARIES = (
    "huggingface_hub",
    "onnx",
    "onnxruntime",
    "safetensors",
    "sentencepiece",
    "tokenizers",
)
NEEDS_EXTRA = "Recall by meaning needs the extra: install apx-ls[meaning] in place of apx-ls."

# Raise it whenever the rows, or the cutting of passages, change.
_VERSION = 1
NOTES = "notes"


@frozen(kw_only=True)
class EmbeddingModel:
    name: str
    digest: str
    """Of its files and settings. Vectors made under another are of no use."""
    pools_first: bool
    """Whether a text's vector is its first token's, and not the mean of all."""
    question_prefix: str = ""
    passage_prefix: str = ""
    size: int = 0
    """How many numbers a vector has."""
    chance: float = 0
    """How alike it finds texts that have nothing to do with each other."""

    @property
    def folder(self) -> Path:
        return _models_folder() / self.digest


def _models_folder() -> Path:
    return machine_state() / "meaning"


def model_file() -> Path:
    return _models_folder() / "model.json"


def offer_file() -> Path:
    """Exists once an editor has offered to set a model up."""
    return machine_state() / "meaning.offered"


def has_extra() -> bool:
    return all(map(find_spec, _LIBRARIES))


def current_model() -> EmbeddingModel | None:
    """None unless one is set up and the libraries to run it are there."""
    try:
        model = EmbeddingModel(**orjson.loads(model_file().read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    return model if has_extra() else None


def vector_file(store: Store, name: int | str) -> Path:
    return Path(f"{store.state}/vectors/{name}")


def heading(model: EmbeddingModel, sources: str) -> bytes:
    return f"{_VERSION} {model.digest}|{sources}\n".encode()


def sources_in(file: BinaryIO, model: EmbeddingModel) -> str | None:
    """Reads the heading. None if the rows are another model's, or another version's."""
    line, start = file.readline(1000), heading(model, "")[:-1]
    return line[len(start) : -1].decode("ascii", "replace") if line.startswith(start) else None


def _sources_of(path: Path, model: EmbeddingModel) -> str | None:
    try:
        with path.open("rb") as file:
            return sources_in(file, model)
    except FileNotFoundError:
        return None


def days_behind(store: Store, model: EmbeddingModel) -> list[int]:
    """Newest first."""
    days = reversed(store.days())
    return [d for d in days if _sources_of(vector_file(store, d), model) != store.signature(d)]


def note_text(note: Note) -> str:
    return f"{note.title}\n{note.body}".strip()


def notes_signature(notes: list[Note]) -> str:
    return digest("\0".join(note.id + note_text(note) for note in notes)) if notes else ""


def notes_are_behind(log: Log, model: EmbeddingModel) -> bool:
    recorded = _sources_of(vector_file(log.store, NOTES), model) or ""
    return recorded != notes_signature(standing_notes(log.project))


def is_behind(log: Log) -> bool:
    """Whether a model is set up, and has something left to embed."""
    model = current_model()
    return model is not None and (
        any(days_behind(store, model) for store in log.visible_stores)
        or notes_are_behind(log, model)
    )
