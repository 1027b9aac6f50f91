"""A generated log in a scratch home, and the right answers for it."""

import shutil
from pathlib import Path

import orjson

from apx_ls.db.text import fold
from apx_ls.home.identity import path_id
from benchmark import corpus
from support.sandbox import Sandbox


class Stage(Sandbox):
    def __init__(self, folder: Path, messages: int = 0, **kind: bool) -> None:
        """With no `messages` its log is empty; else it is kept from one run to the next."""
        kept = folder.with_suffix(".log")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        super().__init__(folder)
        self.storage = self.apx_home / "projects" / path_id(self.project)
        self.log_folder = self.storage / "messages"
        self.index = self.storage / "apx-ls" / "index"
        if messages:
            if not kept.exists():
                shutil.rmtree(draft := kept.with_suffix(".draft"), ignore_errors=True)
                corpus.write_log(draft, corpus.turns(messages // 2, **kind))
                draft.rename(kept)
            shutil.copytree(kept, self.log_folder)

    def newest_ids(self, phrase: str, limit: int = 50) -> list[str]:
        """By a plain reading, which shares only the folding of text with the product."""
        found: dict[str, None] = {}
        wanted = fold(phrase)
        for file in sorted(self.log_folder.iterdir(), reverse=True):
            for line in reversed(file.read_bytes().splitlines()):
                row = orjson.loads(line)
                if wanted in fold(row["body"]):
                    found[row["meta"]["id"]] = None
                    if len(found) == limit:
                        return list(found)
        return list(found)


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
