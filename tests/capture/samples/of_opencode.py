"""Conversations with OpenCode 1 and 2."""

import json
import sqlite3
from contextlib import closing
from itertools import count

from capture.samples.files import PATCH, START

from apx_ls import clock


def opencode_rows():
    """[message id, message, its parts, its time], in the order that they were made."""
    times = count(START, 1000)

    def user(name, *parts):
        time = next(times)
        return [name, {"role": "user", "time": {"created": time}}, list(parts), time]

    def agent(name, parent, *parts, **fields):
        time = {"created": next(times), "completed": next(times)}
        message = {"role": "assistant", "parentID": parent, "modelID": "big", "time": time}
        message |= {"tokens": {"input": 10, "output": 5}, **fields}
        return [name, message, list(parts), time["created"]]

    def text(words, **fields):
        return {"type": "text", "text": words, **fields}

    def tool(call, name, args, **state):
        return {"type": "tool", "callID": call, "tool": name, "state": {"input": args, **state}}

    ran = tool("c1", "bash", {"command": "make"}, status="completed", metadata={"exit": 2})
    patched = tool("c2", "apply_patch", {"patchText": PATCH}, status="completed", output="Done")
    refused = tool("c3", "bash", {}, status="error", error="The user rejected permission to use it")
    return [
        user("m1", text("Fix it"), text("Contents of the file", synthetic=True)),
        agent("m2", "m1", text("Working."), ran, patched, finish="tool-calls"),
        user("m3", {"type": "compaction"}),
        agent("m4", "m3", text("A summary"), summary=True, finish="stop"),
        user("m5", text("Continue if you have next steps", synthetic=True)),
        agent("m6", "m5", text("Fixed."), finish="stop"),
        user("m7", text("Deploy")),
        agent("m8", "m7", refused, finish="tool-calls"),
        user("m9", text("Again")),
        agent("ma", "m9", error={"name": "APIError", "data": {"message": "Overloaded"}}),
    ]


def opencode_database(sandbox):
    path = sandbox.home / ".local" / "share" / "opencode" / "opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
        "CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, directory, parent_id);"
        "CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, "
        "time_updated, data); CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, data);"
    )
    return closing(database)


def store_opencode(database, folder, rows, session="o1"):
    database.execute("REPLACE INTO session VALUES (?, ?, NULL)", (session, str(folder)))
    for name, message, parts, created in rows:
        name, data = session + name, json.dumps(message).replace('ID": "m', f'ID": "{session}m')
        row = (name, session, created, clock.now(), data)
        database.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", row)
        for number, part in enumerate(parts):
            database.execute(
                "REPLACE INTO part VALUES (?, ?, ?)", (f"{name}{number}", name, json.dumps(part))
            )


def opencode2_rows():
    """(type, message, its time), in order."""
    times = count(START, 1000)

    def row(kind, **fields):
        time = next(times)
        return kind, {"time": {"created": time, "completed": time + 500}, **fields}, time

    def agent(finish, *content):
        parts = [{"type": "text", "text": it} if isinstance(it, str) else it for it in content]
        tokens = {"input": 6, "output": 5, "cache": {"read": 4}}
        return row("assistant", content=parts, finish=finish, model={"id": "big"}, tokens=tokens)

    def tool(name, args, status="completed", **state):
        state |= {"input": args, "status": status}
        return {"type": "tool", "id": f"c-{name}", "name": name, "state": state}

    edit = {"path": "cart.py", "oldString": "a", "newString": "b"}
    refusal = {"type": "permission.rejected", "message": "Not yet"}
    calls = [
        tool("edit", edit, metadata={"files": [{"patch": "@@ -4 +4 @@\n-a\n+b\n"}]}),
        tool("execute", {}, metadata={"toolCalls": [{"status": "error"}]}),
        tool("invalid", {"tool": "nosuch"}),
        tool("bash", {"command": "sleep 999"}, metadata={"exit": None}),
        tool("question", {"questions": [{"question": "How?"}]}, metadata={"answers": [["Up"]]}),
        tool("shell", {"command": "git push"}, "error", error=refusal),
    ]
    return [
        row("user", text="Fix it"),
        row("system", text="A hook's context"),
        agent("tool-calls", "Working.", *calls),
        agent("stop", "Fixed."),
        row("idle", outcome="succeeded"),
        row("synthetic", text="The build is over"),
        agent("stop", "It built."),
        row("idle", outcome="succeeded"),
        row("model-switched"),
        row("user", text="Again"),
        row("idle", outcome="interrupted"),
        row("user", text="Once more"),
        row("idle", outcome="failed", error={"message": "Overloaded"}),
    ]


def store_opencode2(database, folder, rows, session="o2"):
    database.executescript(
        "CREATE TABLE IF NOT EXISTS session_v2 (id PRIMARY KEY, directory, parent_id, title);"
        "CREATE TABLE IF NOT EXISTS session_message "
        "(id PRIMARY KEY, session_id, type, seq, time_created, time_updated, data)"
    )
    database.execute("REPLACE INTO session_v2 VALUES (?, ?, NULL, 'Tax')", (session, str(folder)))
    for seq, (kind, message, time) in enumerate(rows):
        row = (f"{session}{seq}", session, kind, seq, time, time, json.dumps(message))
        database.execute("REPLACE INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", row)
