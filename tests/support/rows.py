"""Day files written by hand, as another program would."""

import json

from apx_ls.home.identity import path_id


def row(body="hello", ts="2026-09-21T09:00:00Z", kind="agent", channel="runtime", **meta):
    author = meta.pop("author", "user" if kind == "user" else "builder")
    direction = meta.pop("direction", "in" if kind == "user" else "out")
    head = {"ts": ts, "channel": channel, "direction": direction, "type": kind, "author": author}
    return {**head, "body": body, "meta": meta}


def line(stored):
    return json.dumps(stored, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def day_file(sandbox, day="2026-09-21", channel=None):
    folder = f"messages/{channel}" if channel else f"projects/{path_id(sandbox.project)}/messages"
    path = sandbox.apx_home / folder / f"{day}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def append(sandbox, *rows, channel=None):
    for stored in rows:
        with day_file(sandbox, stored["ts"][:10], channel).open("ab") as file:
            file.write(line(stored))


def bodies(messages):
    return [message["body"] for message in messages]


def files_holding(sandbox, text):
    """The files in the home that have the text in their name or their content."""
    files = [path for path in sandbox.apx_home.rglob("*") if path.is_file()]
    return [path.name for path in files if text.encode() in bytes(path) + path.read_bytes()]
