"""Recall by meaning, and regular expressions, through a real server."""

import os
import random
import subprocess
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from apx_ls.apc.project import open_project
from apx_ls.log.project_log import Log
from apx_ls.recall import vectors
from apx_ls.recall.vector_files import current_model
from apx_ls.recall.vectors import Encoder
from benchmark import corpus
from benchmark.measuring import check, milliseconds, peak_megabytes, report, usage
from benchmark.stage import Stage, megabytes
from support.raw_client import RawClient
from support.sandbox import APX_LS

_FOR_THE_DOWNLOAD = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "HTTPS_PROXY", "NO_PROXY")
_SAMPLE = 1000
PATTERNS = {
    "with a rare word": rf"the {corpus.RARE}\s+\w+",
    "with a choice of words": rf"({corpus.RARE}|{corpus.ABSENT}) \w+",
    "with no plain text, and no hit": r"\d{9}-\d{9}",
}


def at_100k(work: Path, messages: int = 100_000) -> None:
    stage = Stage(work / f"recall-{messages}", messages)
    stage.run("index")
    server = RawClient(stage)
    for name, pattern in PATTERNS.items():
        search = partial(server.command, "apx.search", query=pattern, regex=True, show=False)
        check(name, len(search()["messages"]), 20 * (corpus.RARE in pattern))
        report(f"100k: a regular expression {name}", milliseconds(search, 5), "ms")
    server.close()

    passed = {name: os.environ[name] for name in os.environ if name.startswith(_FOR_THE_DOWNLOAD)}
    setup = [APX_LS, "setup", "meaning", "--no-index"]
    subprocess.check_output(setup, cwd=stage.project, env=stage.env | passed)
    _embedding_rate(work, stage, min(_SAMPLE, messages))
    _embed_a_sample(stage)
    report("100k: the vectors", megabytes(stage.storage / "apx-ls" / "vectors"), "MB")
    server = RawClient(stage)
    question = f"What did we decide about the {corpus.RARE} limit in that function?"
    recall = partial(server.command, "apx.recall", query=question, show=False)
    report("100k: recall with meaning, first call", milliseconds(recall, 1), "ms")
    found = recall()
    check("recall", (bool(found["model"]), found["notice"]), (True, None))
    has_it = [corpus.RARE in each["body"] for each in found["messages"][:5]]
    check("recall", any(has_it), True)
    report("100k: recall with meaning, above the rare word", has_it.index(True), "turns", most=0)
    report("100k: recall with meaning, again", milliseconds(recall), "ms", most=150)
    peak = peak_megabytes(server.process.pid)
    report("100k: peak memory, server with the model", peak, "MB", most=400)
    server.close()


def _embedding_rate(work: Path, set_up: Stage, messages: int) -> None:
    stage = Stage(work / f"embedding-{messages}", messages)
    (stage.apx_home / "apx-ls").mkdir()
    (stage.apx_home / "apx-ls" / "meaning").symlink_to(set_up.apx_home / "apx-ls" / "meaning")
    built = usage(stage, [APX_LS, "index"])
    report(f"Embed {messages:,} messages", built.seconds, "s")
    report("Embedding: peak memory", built.megabytes, "MB", most=400)


def _embed_a_sample(stage: Stage) -> None:
    """Embedding all would take most of an hour, so most passages borrow another's vector.

    A question is compared with every vector whatever it holds, so its time is the same.
    """
    embed, made, rng = Encoder.passage, [], random.Random(1)

    def passage(encoder: Encoder, text: str) -> Any:
        if corpus.RARE in text:
            return embed(encoder, text)
        if len(made) < _SAMPLE:
            made.append(embed(encoder, text))
        blend = rng.choice(made) + rng.choice(made)
        return blend / (blend @ blend) ** 0.5

    with (
        mock.patch.dict(os.environ, stage.env, clear=True),
        mock.patch.object(Encoder, "passage", passage),
    ):
        model = current_model()
        assert model
        vectors.update(Log(open_project(stage.project)), model, lambda share: None, 60)
