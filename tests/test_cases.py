"""Small inputs from peers' bug reports, each with the checks that its `expected.json` lists."""

import json
import os
import shutil
import time

import pytest
from capture.recordings import install

from apx_ls.cli.main import apx_ls
from apx_ls.cli.parser import dispatch
from support import peers
from support.repository import Repository
from support.sandbox import copy_tree

FIXED_REPORTS = [
    "advisor-tokens",
    "bedrock-model-price",
    "compaction-tokens",
    "queued-before-its-turn",
    "queued-behind-task-notices",
    "recall-cjk-sentence",
    "recall-korean-particle",
    "record-after-torn-line",
    "formatter-rewraps-and-sorts",
    "shell-write-after-cd",
    "password-in-other-alphabet",
    "short-token-after-flag",
]
CASES = sorted(f"cases/{path.parent.name}" for path in peers.FIXTURES.glob("cases/*/expected.json"))
CASES += [f"reports/{name}" for name in FIXED_REPORTS]


def fits(value, pattern):
    if isinstance(value, list):
        return any(fits(each, pattern) for each in value)
    if isinstance(pattern, dict):
        return isinstance(value, dict) and all(fits(value.get(k), p) for k, p in pattern.items())
    if isinstance(pattern, str):
        return isinstance(value, str) and pattern in value
    return value == pattern


def lay(sandbox, case, worktree):
    copy_tree(case / "project", sandbox.project)
    if worktree:
        shutil.rmtree(sandbox.project / ".git")
        repository = Repository(sandbox)
        repository.git("add", "--all")
        repository.commit({})
        repository.git("worktree", "add", "--detach", worktree)
    for file in install(sandbox, case.name, case.parent.name):
        hours = 2 if "subagents" in file.parts else 1
        os.utime(file, (time.time() - hours * 3600,) * 2)


@pytest.mark.parametrize("name", CASES)
def test_a_case(inside, name, monkeypatch, capsys):
    def run(*arguments):
        dispatch(apx_ls, "apx-ls", list(arguments))
        return capsys.readouterr().out

    case = peers.fixture(name)
    expected = json.loads((case / "expected.json").read_bytes())
    inside.project = inside.project.rename(inside.folder / "shop")
    lay(inside, case, expected.get("worktree"))
    monkeypatch.chdir(inside.project)
    run("capture")
    for check in expected["checks"]:
        printed = run(*check["run"], *[] if "prints" in check else ["--json"])
        if "prints" in check:
            assert check["prints"] in printed
            continue
        rows = [json.loads(line) for line in printed.splitlines()]
        fitting = [row for row in rows if fits(row, check.get("has", {}))]
        if "count" in check:
            assert len(fitting) == check["count"], check
        elif "has" in check:
            assert fitting, check
        assert "lacks" not in check or not fits(rows, check["lacks"]), check
        for field, total in check.get("sum", {}).items():
            assert sum(row[field] for row in fitting) == total, check
