"""Setting an embedding model up, from the Hugging Face hub or from a folder.

A model needs `tokenizer.json` or XLM-RoBERTa's `sentencepiece.bpe.model`, and one of
`onnx/model_quantized.onnx`, a single-file `model.onnx`, or the `model.safetensors` of a BERT or
RoBERTa encoder. Pooling and prompts come from its sentence-transformers files; the default is mean
pooling. It is kept in `$APX_HOME/apx-ls/meaning/`, where the default one takes 120 MB.
"""

import os
import shutil
from collections.abc import Callable
from hashlib import blake2s, file_digest
from itertools import product
from pathlib import Path
from statistics import mean, pstdev
from tempfile import TemporaryDirectory
from typing import Any

import attrs
import orjson

from apx_ls.errors import ApxError
from apx_ls.home import private
from apx_ls.home.locks import locked
from apx_ls.recall.vector_files import (
    GRAPH,
    NEEDS_EXTRA,
    PIECES,
    TOKENIZER,
    EmbeddingModel,
    has_extra,
    model_file,
)

Fetch = Callable[[str], Path | None]
"""Gives one of a model's files by its name, or None if it has no such file."""

_QUANTISED = ("onnx/model_quantized.onnx", "model_quantized.onnx")
_UNQUANTISED = ("onnx/model.onnx", "model.onnx")
_QUESTIONS = (
    "Why is the login page slow?",
    "How do we round prices?",
    "What broke the nightly build?",
    "Where are uploaded images kept?",
    "When did we drop support for the old API?",
)
_UNRELATED = (
    "I renamed the variable, and all tests pass.",
    "The scheduler retries a job three times, then sends an email.",
    "Can you add a dark theme to the settings dialog?",
    "Translations are loaded from one file for each language.",
    "Done. The function takes a list and returns its length.",
)


def install(source: str, say: Callable[[str], None]) -> EmbeddingModel:
    """The model in use is replaced only by one that has been seen to run."""
    if not has_extra():
        raise ApxError(NEEDS_EXTRA)
    home = private.make_folder(model_file().parent)
    with locked(Path(f"{home}.lock"), 0), TemporaryDirectory(dir=home) as scratch:
        draft = private.make_folder(Path(scratch, "model"))
        if (folder := Path(source).expanduser()).is_dir():
            name, fetch = folder.resolve().name, _from_folder(folder)
        else:
            name, fetch = source, _from_hub(source, Path(scratch), say)
        model = _measured(_prepared(name, fetch, draft, say), draft)
        if model.folder.exists():
            model.folder.rename(Path(scratch, "replaced"))
        draft.rename(model.folder)
        private.replace_file(model_file(), orjson.dumps(attrs.asdict(model)))
        for other in set(home.iterdir()) - {model.folder, model_file(), Path(scratch)}:
            shutil.rmtree(other, ignore_errors=True)
    return model


def remove() -> None:
    home = model_file().parent
    with locked(Path(f"{home}.lock"), 0):
        model_file().unlink(missing_ok=True)
        shutil.rmtree(home, ignore_errors=True)


def _from_folder(folder: Path) -> Fetch:
    return lambda name: folder / name if (folder / name).is_file() else None


def _from_hub(repository: str, scratch: Path, say: Callable[[str], None]) -> Fetch:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_XET_CACHE", str(scratch / "xet"))
    import huggingface_hub as hub

    def asking(request: Callable[[], Any]) -> Any:
        try:
            return request()
        except Exception as error:  # The hub's own, or any of its HTTP client's.
            raise ApxError(
                f"{repository} is no folder, and could not be had from the Hugging Face hub: "
                f"{' '.join(str(error).split()):.300}"
            ) from None

    names = {each.rfilename for each in asking(lambda: hub.model_info(repository)).siblings}
    say(f"Downloading {repository}")
    return lambda name: (
        Path(asking(lambda: hub.hf_hub_download(repository, name, local_dir=scratch / "hub")))
        if name in names
        else None
    )


def _prepared(name: str, fetch: Fetch, draft: Path, say: Callable[[str], None]) -> EmbeddingModel:
    from apx_ls.recall.converting import can_convert, convert

    config = _settings(fetch, "config.json")
    pieces = fetch(PIECES) if config.get("model_type") == "xlm-roberta" else None
    if not (tokenizer := pieces or fetch(TOKENIZER)):
        raise ApxError(f"{name} has no {TOKENIZER}.")
    shutil.copyfile(tokenizer, draft / tokenizer.name)
    graph = next(filter(None, map(fetch, _QUANTISED)), None)
    if not graph and can_convert(config) and (weights := fetch("model.safetensors")):
        say("Converting the model to 8-bit ONNX")
        convert(weights, config, draft / GRAPH)
    elif graph := graph or next(filter(None, map(fetch, _UNQUANTISED)), None):
        shutil.copyfile(graph, draft / GRAPH)
    else:
        raise ApxError(f"{name} has no {GRAPH}, and no model.safetensors of a BERT encoder.")
    prompts = _settings(fetch, "config_sentence_transformers.json").get("prompts") or {}
    model = EmbeddingModel(
        name=name,
        digest="",
        pools_first=bool(_settings(fetch, "1_Pooling/config.json").get("pooling_mode_cls_token")),
        question_prefix=prompts.get("query", ""),
        passage_prefix=prompts.get("document", prompts.get("passage", "")),
    )
    digest = blake2s(f"{model.pools_first} {model.passage_prefix}".encode(), digest_size=8)
    for path in sorted(draft.iterdir()):
        path.chmod(0o600)
        with path.open("rb") as file:
            digest.update(file_digest(file, "sha256").digest())
    return attrs.evolve(model, digest=digest.hexdigest())


def _settings(fetch: Fetch, name: str) -> dict[str, Any]:
    path = fetch(name)
    try:
        return dict(orjson.loads(path.read_text("utf-8-sig"))) if path else {}
    except (ValueError, TypeError) as error:
        raise ApxError(f"The model's {name} is not a JSON object: {error}") from None


def _measured(model: EmbeddingModel, folder: Path) -> EmbeddingModel:
    """Each model has its own scale: 0.5 is a near match for one, and chance for another."""
    from apx_ls.recall.vectors import Encoder

    encoder = Encoder(model, folder)
    questions, passages = map(encoder.question, _QUESTIONS), list(map(encoder.passage, _UNRELATED))
    likeness = [float(one @ other) for one, other in product(questions, passages)]
    chance = mean(likeness) + 2.5 * pstdev(likeness)
    return attrs.evolve(model, size=len(passages[0]), chance=chance)
