"""One damaged record stops no other record, and one damaged file no other file."""

import copy
import json
import os
import random
import re
import shutil

import pytest
from capture import samples
from capture.reading import bodies, capture, messages, problems
from capture.samples import Claude, lines, write

from apx_ls.capture.readers.transcript import MAX_RECORD_BYTES

DEEP = json.loads("[" * 300 + "]" * 300)
ODD = [None, True, -1, 1e300, 2**63, "", "x\0/~", "{", [], [None, 5], {}, {"text": 5}, [{}], DEEP]


def places(value):
    """Every (holder, key) in a record."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [found for key in keys for found in [(value, key), *places(value[key])]]


def mutants(records, count):
    chance = random.Random(4)
    for number in range(count):
        # Ids of its own, so that each copy's turns are logged.
        mutant = json.loads(json.dumps(records))
        for holder, key in places(mutant):
            if key in ("uuid", "requestId", "turn_id") or (key == "id" and "timestamp" in holder):
                holder[key] += f"-{number}"
        for holder, key in chance.sample(places(mutant), 3):
            holder[key] = copy.deepcopy(chance.choice(ODD))
        yield mutant


@pytest.mark.parametrize("agent", samples.LINE_FORMATS)
def test_a_field_of_any_type_costs_at_most_its_record(inside, agent, long_run):
    path, records = samples.LINE_FORMATS[agent](inside)
    count = 600 if long_run else 150
    for number, mutant in enumerate(mutants(records, count)):
        write(path.with_name(f"{path.stem}-{number}.jsonl"), mutant)
    assert capture(inside) > count
    (cache,) = inside.apx_home.glob("projects/*/apx-ls/capture/*/files.json")
    assert re.findall(r"cannot be read[^:]*", cache.read_text(encoding="utf-8")) == []
    assert len(bodies(inside)) > 2 * count


def test_a_field_of_any_type_in_opencodes_rows(inside, long_run):
    chance = random.Random(4)
    count = 600 if long_run else 150
    with samples.opencode_database(inside) as database:
        for number in range(count):
            rows = samples.opencode_rows()
            rows[0][2][0]["text"] += str(number)
            fields = [found for row in rows for each in (row[1], *row[2]) for found in places(each)]
            for holder, key in chance.sample(fields, 3):
                holder[key] = chance.choice(ODD)
            samples.store_opencode(database, inside.project, rows, f"s{number}")
        database.execute("INSERT INTO session VALUES ('odd', 5, x'00')")
    assert capture(inside) > count / 2
    assert not [line for line in problems(inside) if "cannot be read" in line]


def test_bad_lines_are_skipped_and_doctor_names_them(sandbox):
    c = Claude(sandbox)
    first = c.turn("one", "1")
    odd = lines([[1], {"type": "hologram"}, {"type": "hologram"}, c.row("user", message=7)])
    cut_emoji = lines([c.user("two @")]).replace(b"@", b"\\ud83d \xff")
    nested = b'{"a":' * 5000 + b"1" + b"}" * 5000 + b"\n"
    write(
        c.path,
        lines(first) + b"{oops\n\n" + odd + nested + cut_emoji + lines([c.says("2")]),
    )
    sandbox.run("capture")
    assert [message["body"] for message in sandbox.tail()] == ["one", "1", "two \ufffd \ufffd", "2"]
    report = sandbox.run("doctor", check=False).stdout
    assert f"claude-code: 2 turns from 1 of 1 session files, in {c.path.parents[1]}" in report
    assert f"{c.path}:3: not a JSON object (3 records)" in report
    assert f"{c.path}:6: unknown type 'hologram' (2 records)" in report
    assert f"{c.path}:8: a record of an unexpected shape" in report


def test_damaged_files_stop_no_other(inside):
    c = Claude(inside)
    write(c.path, c.turn("one", "1"))
    write(c.path.with_name("noise.jsonl"), random.Random(1).randbytes(50_000))
    c.path.with_name("folder.jsonl").mkdir()
    c.path.with_name("gone.jsonl").symlink_to("nowhere")
    write(inside.home / ".local/share/opencode/opencode.db", b"not a database" * 100)
    write(inside.home / ".codex/archived_sessions/rollout-1.jsonl.zst", b"not compressed")
    write(samples.copilot(inside)[0].with_suffix(".json"), b'{"requests": [')
    assert capture(inside) == 1
    assert [line.rpartition(": ")[2] for line in problems(inside)] == [
        "not a JSON object",
        "cannot be read (file is not a database)",
    ]


@pytest.mark.parametrize("content", [b"", b"[]", b'{"0.1.0": {"a": 1}}'])
def test_a_damaged_cache_is_made_again(inside, content):
    c = Claude(inside)
    write(c.path, c.turn("one", "1"))
    capture(inside)
    for cache in inside.apx_home.glob("projects/*/apx-ls/capture/*/*.json"):
        cache.write_bytes(content)
    samples.append(c.path, c.turn("two", "2"))
    assert capture(inside) == 1


def test_what_could_not_be_logged_is_read_again(sandbox):
    c = Claude(sandbox)
    sandbox.run("capture")
    write(c.path, c.turn("one", "1"))
    (project,) = (sandbox.apx_home / "projects").iterdir()
    (project / "messages" / "2026-03-01.jsonl").mkdir(parents=True)
    assert "2026-03-01.jsonl" in sandbox.run("capture", check=False).stderr
    shutil.rmtree(project / "messages")
    assert sandbox.json("capture") == [{"turns": 1}]


def test_a_record_past_the_limit_is_skipped(inside):
    c = Claude(inside)
    write(c.path, c.turn("one", "1"))
    os.truncate(c.path, MAX_RECORD_BYTES + 10_000)
    samples.append(c.path, b"\n" + lines(c.turn("two", "2")))
    assert capture(inside) == 2
    assert problems(inside) == [f"claude-code: not understood: {c.path}:3: larger than 128 MiB"]


@pytest.mark.parametrize("agent", ["codex", "copilot-cli", "gemini", "pi"])
def test_the_reply_to_a_torn_prompt_does_not_replace_the_reply_before(inside, agent):
    path, records = samples.LINE_FORMATS[agent](inside)
    if agent == "gemini":  # Its sample's second prompt has no reply.
        said = zip(("user", "gemini") * 2, ("One", "Yes", "Two", "No"), strict=True)
        records = records[:1] + [
            {"id": text, "type": kind, "content": text, "timestamp": samples.START + at * 1000}
            for at, (kind, text) in enumerate(said)
        ]
    write(path, records)
    capture(inside)
    first, *later = (each for each in messages(inside) if not each["meta"].get("interjection"))
    second = next(each["body"] for each in later if each["type"] == "user").split()[-1]
    shutil.rmtree(inside.apx_home)
    lines = (json.dumps(each, ensure_ascii=False).encode() for each in records)
    torn = [line[:-5] if second.encode() in line else line for line in lines]
    write(path, b"\n".join([*torn, b""]))
    capture(inside)
    after = [each["body"] for each in messages(inside) if not each["meta"].get("interjection")]
    assert after[:2] == [first["body"], later[0]["body"]] and problems(inside)
