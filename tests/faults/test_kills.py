import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from support.rows import bodies

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs fork and SIGKILL")


def add_conversation(sandbox, name, day):
    folder = (
        sandbox.home / ".claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", str(sandbox.project))
    )
    folder.mkdir(parents=True, exist_ok=True)
    said = []
    with (folder / f"{name}.jsonl").open("w") as file:
        for at in range(40):
            kind = ("user", "assistant")[at % 2]
            said.append(f"captured {name} {at}")
            content = [{"type": "text", "text": said[-1]}]
            record = {
                "type": kind,
                "uuid": f"{name}-{at}",
                "sessionId": name,
                "cwd": str(sandbox.project),
                "timestamp": f"2026-03-{day:02}T09:00:{at:02}Z",
                "message": {"role": kind, "content": content, "stop_reason": "end_turn"},
            }
            file.write(json.dumps(record) + "\n")
    return said


def pytest_generate_tests(metafunc):
    """Each round has a new log, since a growing one makes every kill slower than the last."""
    metafunc.parametrize("seed", range(7, 17 if metafunc.config.getoption("--long") else 8))


def test_200_kills_at_random_moments_lose_and_double_nothing(sandbox, seed):
    rng = random.Random(seed)
    given, printed = sandbox.folder / "given", sandbox.folder / "printed"
    acknowledged, captured, kills = [], [], Counter()
    longest = {"log": 0.06, "capture": 0.06, "index": 0.06}
    command = [sys.executable, Path(__file__).with_name("forking.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=sandbox.project, env=sandbox.env, **pipes) as runner:
        for attempt in range(20_000):
            if kills.total() >= 200:
                break
            work = rng.choice(list(longest))
            # Half of the turns have a key and are sent again, as after a lost answer.
            turns = [{"prompt": f"logged {attempt} {n}"} for n in range(100)]
            turns[::2] = [
                {"prompt": f"keyed {n}", "key": str(n)} for n in range(attempt, attempt + 50)
            ]
            given.write_text("".join(json.dumps(turn) + "\n" for turn in turns))
            printed.write_text("")
            if work == "capture":
                captured += add_conversation(sandbox, f"s{attempt}", rng.randint(1, 28))
            run = [[work, "--json"], str(given), str(printed), rng.uniform(0, longest[work])]
            print(json.dumps(run), file=runner.stdin, flush=True)
            killed = json.loads(runner.stdout.readline())
            kills[work] += killed
            # The window follows the machine's speed, so that kills fall all over the work.
            longest[work] *= 1.03 if killed else 0.85
            if work == "log":
                answers = printed.read_text().split("\n")[:-1]
                acknowledged += [turn["prompt"] for turn in turns[: len(answers)]]
    assert min(kills.values()) >= 30 and len(acknowledged) > 100

    sandbox.run("capture")
    # A kill can cut a write short, which leaves a fragment that was never acknowledged.
    files = sandbox.apx_home.glob("projects/*/messages/*")
    lines = [line for file in files for line in file.read_bytes().split(b"\n")[:-1]]
    on_disk = Counter(json.loads(line)["body"] for line in lines if line.endswith(b"}}"))
    assert max(on_disk.values()) == 1
    assert set(on_disk) >= {*acknowledged, *captured}
    sandbox.run("index")
    found = sandbox.json("messages", "search", "ed ", "-n", "100000")
    assert Counter(bodies(found)) == on_disk
    assert sandbox.json("doctor")[0]["index"] == "ready"
