"""Turning a text into a vector, on one thread of this machine."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from apx_ls.errors import ApxError
from apx_ls.recall.vector_files import GRAPH, PIECES, TOKENIZER, EmbeddingModel

Vector = NDArray[np.float32]

_MOST_TOKENS = 384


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
            self._ids_of = (_by_pieces if (folder / PIECES).exists() else _by_tokenizer)(folder)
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
def encoder_of(model: EmbeddingModel) -> Encoder:
    return Encoder(model, model.folder)
