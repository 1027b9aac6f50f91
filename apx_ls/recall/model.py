"""Which embedding model is set up on this machine, told without loading it."""

from importlib.util import find_spec
from pathlib import Path

import orjson
from attrs import frozen

from apx_ls.home.paths import machine_state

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


@frozen(kw_only=True)
class Model:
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
        return models_folder() / self.digest


def models_folder() -> Path:
    return machine_state() / "meaning"


def model_file() -> Path:
    return models_folder() / "model.json"


def offer_file() -> Path:
    """Exists once an editor has offered to set a model up."""
    return machine_state() / "meaning.offered"


def has_extra() -> bool:
    return all(map(find_spec, _LIBRARIES))


def current_model() -> Model | None:
    """None unless one is set up and the libraries to run it are there."""
    try:
        model = Model(**orjson.loads(model_file().read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    return model if has_extra() else None
