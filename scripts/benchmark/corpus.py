"""Seeded conversations: a year of turns, as a log or as Claude Code's files."""

import random
import re
import uuid
from collections.abc import Iterator
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import orjson

from apx_ls import clock
from apx_ls.log import rows
from apx_ls.log.steps import Step
from apx_ls.log.turn import Turn

START = clock.parse("2025-09-01T00:00:00Z")
DAYS = 365
RARE, COMMON, ABSENT = "quokka", "function", "zyzzyva"
RARE_PHRASE, COMMON_PHRASE = f"the {RARE} limit", "that with this from"
RARE_IN_TOOLS, RARE_PAIR = "wombat_timeout", "购物"
FILE = "src/checkout/cart.py"

_ENGLISH = """the to a and of in is it that for this with on I not be as you we now are from test
file function so when but will can if by error should return value run change add use fix call
type case check new code tests line data build because only all config request user before after
update module handle missing default cache query path import string list"""
_SYLLABLES = """ba be bi co con da de di en er fa fi for ga ge han im in ja ka la le li lo ma me mi
mo na ne no or pa per po pre pro qui ra re ri ro sa se si so sta ta ter ti to tra un va ve vi wa"""
_ENDINGS = ("", "", "", "s", "ed", "ing", "tion", "er", "ly", "ment", "able", "nt", "ck", "x")
_ACCENTED = str.maketrans("euoc", "éüôç")


class Writer:
    """Prose with Zipf's word frequencies, and some identifiers, paths and numbers in it."""

    def __init__(self, seed: int, accented: bool) -> None:
        self.random = rng = random.Random(seed)
        syllables = _SYLLABLES.split()
        made = [
            "".join(rng.choices(syllables, k=rng.randint(1, 3))) + rng.choice(_ENDINGS)
            for _ in range(30_000)
        ]
        self.files = [FILE] + [f"src/{rng.choice(made[:30])}/{name}.py" for name in made[:800]]
        for at in range(0, len(made), 7):
            one, other = rng.choice(made[1:3000:7]), rng.choice(made[2:3000:7])
            made[at] = rng.choice(
                [f"`{one}_{other}`", f"{one}{other.title()}()", f"{rng.getrandbits(28):07x}"]
            )
        made[3000:3006] = ["café", "naïve", "✅", "→", "—", "“done”"]
        self._words = _ENGLISH.split() + made
        if accented:
            self._words[1::4] = [word.translate(_ACCENTED) for word in self._words[1::4]]
        self._weights = list(accumulate(1 / (rank + 2) for rank in range(len(self._words))))

    def words(self, median: int) -> str:
        count = max(2, round(median * self.random.lognormvariate(0, 0.8)))
        chosen = self.random.choices(self._words, cum_weights=self._weights, k=count)
        return ".\n".join(" ".join(chosen[at : at + 18]) for at in range(0, count, 18)) + "."


def turns(count: int, accented: bool = False, heavy: bool = False) -> Iterator[Turn]:
    """`count` turns, each of two messages, in conversations of about ten."""
    writer = Writer(1, accented)
    rng = writer.random
    output = "\n".join(writer.words(40) for _ in range(5000 if heavy else 0))
    shared: dict[str, Any] = {}
    for number in range(count):
        if not shared or rng.random() < 0.1:
            shared = _conversation(rng)
        reply = writer.words(42)
        if number % (count // 20) == 7:
            reply += f" Mind {RARE_PHRASE} on {RARE_PAIR}车."
        trace = []
        if rng.random() < (0.5 if heavy else 0.12):
            trace = [_step(writer, at, output) for at in range(rng.randint(1, 6 if heavy else 3))]
        if number % (count // 10) == 9:
            trace.append(_step(writer, len(trace), "") | {"result": RARE_IN_TOOLS})
        time = START + number * DAYS * clock.DAY // count
        yield Turn(
            prompt=writer.words(11),
            reply=reply,
            trace=trace,
            time=time,
            reply_time=time + 20_000,
            key=str(number),
            **shared,
        )


def write_log(folder: Path, conversation: Iterator[Turn]) -> None:
    folder.mkdir(parents=True)
    written = (
        row
        for turn in conversation
        for name in [rows.turn_name(str(turn.key))]
        for row in rows.prompt_rows(turn, name, turn.time or 0)
        + rows.reply_rows(turn, name, turn.reply_time or 0, 32 * 1024)
    )
    for day, of_day in groupby(written, key=lambda row: row["ts"][:10]):
        with (folder / f"{day}.jsonl").open("ab") as file:
            file.writelines(orjson.dumps(row) + b"\n" for row in of_day)


def write_claude_files(home: Path, project: Path, conversation: Iterator[Turn]) -> None:
    folder = home / ".claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", str(project))
    folder.mkdir(parents=True)
    rng = random.Random(2)
    for _, group in groupby(conversation, key=lambda turn: (turn.session, turn.sender)):
        session, parent, lines = _uuid(rng), None, []
        for turn in group:
            for step, (kind, message) in enumerate(_claude_messages(turn, rng)):
                own = _uuid(rng)
                time = clock.stamp((turn.time or 0) + step * 1000)
                head = {"parentUuid": parent, "isSidechain": False, "cwd": str(project)}
                body = {"type": kind, "message": {"role": kind, **message}, "timestamp": time}
                lines.append(orjson.dumps({**head, "sessionId": session, "uuid": own, **body}))
                parent = own
        (folder / f"{session}.jsonl").write_bytes(b"\n".join(lines) + b"\n")


def _conversation(rng: random.Random) -> dict[str, Any]:
    kind = rng.random()
    if kind < 0.05:
        return dict(
            zip(("sender", "agent"), rng.sample(["builder", "reviewer", "tester"], 2), strict=True)
        )
    runtime = (
        None if kind < 0.15 else rng.choice(["claude-code", "claude-code", "codex", "copilot"])
    )
    return {"runtime": runtime, "session": _uuid(rng)}


def _step(writer: Writer, at: int, output: str) -> Step:
    rng = writer.random
    path = writer.files[min(int(rng.expovariate(0.01)), len(writer.files) - 1)]
    start = rng.randrange(len(output) + 1)
    result = output[start : start + min(int(rng.lognormvariate(7.5, 1.5)), 40_000)] or writer.words(
        6
    )
    step: Step = {"id": str(at + 1), "tool": "Read", "args": {}, "result": result, "status": "ok"}
    kind = rng.random()
    if kind < 0.4:
        return step | {"args": {"file_path": path}, "reads": [path]}
    if kind < 0.7:
        edit = {"path": path, "old": writer.words(3), "new": writer.words(5)}
        return step | {"tool": "Edit", "args": {"file_path": path}, "edits": [edit]}
    command, status = f"pytest {path}", "failed" if kind > 0.95 else "ok"
    return step | {"tool": "Bash", "args": {"command": command}, "status": status}


def _claude_messages(turn: Turn, rng: random.Random) -> Iterator[tuple[str, dict[str, Any]]]:
    def answer(block: dict[str, Any], stop: str) -> tuple[str, dict[str, Any]]:
        usage = {"input_tokens": rng.randrange(9000), "output_tokens": rng.randrange(900)}
        head = {"id": f"msg_{rng.getrandbits(64):x}", "model": "claude-sonnet-4-5", "usage": usage}
        return "assistant", {**head, "content": [block], "stop_reason": stop}

    yield "user", {"content": turn.prompt}
    for step in turn.trace or ():
        call = f"toolu_{rng.getrandbits(64):x}"
        use = {"type": "tool_use", "id": call, "name": step["tool"], "input": step["args"]}
        yield answer(use, "tool_use")
        result = {"type": "tool_result", "tool_use_id": call, "content": step["result"]}
        yield "user", {"content": [{**result, "is_error": step["status"] != "ok"}]}
    yield answer({"type": "text", "text": turn.reply}, "end_turn")


def _uuid(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))
