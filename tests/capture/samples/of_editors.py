"""One conversation as each agent that lives in an editor stores it.

Each function gives the document for these prompts. The first turn edits cart.py, runs a command
that fails, and is refused another.
"""

import json
import os
import sqlite3
from contextlib import closing

import zstandard
from capture.samples.files import START, write

from apx_ls import clock

OLD, NEW = "tax = price * 0.2", "tax = round(price * rate, 2)"
PROMPTS = ("Fix the tax", "Why?")
COMMANDS = (("c2", "make"), ("c3", "rm -r build"))
ANSWERS = ("Fixed.", "Rounding.", "Gladly.")


def _later(prompts):
    return list(enumerate(zip(prompts, ANSWERS, strict=False)))[1:]


def zed(folder, prompts=PROMPTS):
    def user(number, *more):
        return {"User": {"id": f"p{number}", "content": [{"Text": prompts[number]}, *more]}}

    def agent(text="", call=None, **result):
        content = [{"Thinking": {"text": "Hm"}}, {"Text": text}, *[{"ToolUse": call}] * bool(call)]
        return {"Agent": {"content": content, "tool_results": {call["id"]: result} if call else {}}}

    edit = {
        "id": "c1",
        "name": "edit_file",
        "input": {"path": f"{os.path.basename(folder)}/cart.py"},
    }
    make, remove = ({"id": i, "name": "terminal", "input": {"command": c}} for i, c in COMMANDS)
    messages = [
        user(0),
        agent("Editing.", edit, output={"old_text": f"a\n{OLD}\n", "new_text": f"a\n{NEW}\n"}),
        agent("", make, content=[{"Text": 'Command "make" failed with exit code 2.'}]),
        "Resume",
        agent("", remove, is_error=True, content={"Text": "Permission to run tool denied by user"}),
        agent(ANSWERS[0]),
        *(each for n, (_, answer) in _later(prompts) for each in (user(n), agent(answer))),
    ]
    snapshot = {"worktree_snapshots": [{"worktree_path": folder}], "timestamp": clock.stamp(START)}
    return {
        "version": "0.3.0",
        "messages": messages,
        "model": {"model": "m1"},
        "initial_project_snapshot": snapshot,
        "request_token_usage": {"p0": {"input_tokens": 9, "output_tokens": 9}},
    }


def continue_dev(folder, prompts=PROMPTS):
    def item(role, text, *call):
        usage = {"model": "m1", "prompt_tokens": 10, "completion_tokens": 1}
        made = {"message": {"role": role, "content": text, "usage": usage}}
        if call:
            name, tool, args, status, output = call
            state = {"toolCallId": name, "toolCall": {"function": {"name": tool}}, "status": status}
            made["toolCallStates"] = [state | {"parsedArgs": args, "output": [{"content": output}]}]
        return made | {"contextItems": [{"content": "An attached file"}]}

    edit = {"filepath": "cart.py", "old_string": OLD, "new_string": NEW}
    failure = "Error executing tool Bash: Error (exit code 2): no rule"
    history = [
        item("system", "Be brief."),
        item("user", [{"type": "text", "text": prompts[0]}]),
        item("assistant", "Editing.", "c1", "single_find_and_replace", edit, "done", ""),
        item("assistant", "", "c2", "Bash", {"command": "make"}, "errored", failure),
        item("assistant", "", "c3", "Bash", {"command": "rm -r build"}, "canceled", ""),
        item("assistant", ANSWERS[0]),
        *(
            each
            for _, (p, a) in _later(prompts)
            for each in (item("user", p), item("assistant", a))
        ),
    ]
    return {"workspaceDirectory": folder, "history": history}


def avante(folder, prompts=PROMPTS):
    def item(role, content, **more):
        return {"message": {"role": role, "content": content}, **more}

    def user(n):
        return item("user", prompts[n], is_user_submission=True, uuid=f"p{n}", model="m1")

    def call(name, tool, args, output="true", **flags):
        yield item("assistant", [{"type": "tool_use", "id": name, "name": tool, "input": args}])
        yield item("user", [{"tool_use_id": name, "content": output, **flags}])

    messages = [
        user(0),
        item("assistant", "Editing."),
        *call("c1", "str_replace", {"path": "cart.py", "old_str": OLD, "new_str": NEW}),
        item("user", "<system-reminder>Go on.</system-reminder>"),
        *call("c2", "bash", {"command": "make"}, "no rule; Error code: 2", is_error=True),
        *call("c3", "bash", {"command": "rm -r build"}, "No", is_user_declined=True),
        *call("c4", "attempt_completion", {"result": ANSWERS[0]}),
        *(each for n, (_, a) in _later(prompts) for each in (user(n), item("assistant", a))),
    ]
    for second, message in enumerate(messages):
        message["timestamp"] = clock.local(START + second * 1000, "%Y-%m-%d %H:%M:%S")
    return {"messages": messages, "tokens_usage": {"prompt_tokens": 9, "completion_tokens": 9}}


def codecompanion(folder, prompts=PROMPTS):
    def item(role, text, visible=True):
        return {"role": role, "content": text, "opts": {"visible": visible}}

    def call(name, tool, args, output):
        function = {"name": tool, "arguments": json.dumps(args)}
        yield {"role": "llm", "tools": {"calls": [{"id": name, "function": function}]}}
        yield item("tool", output) | {"tools": {"call_id": name}}

    edit = {"filepath": "cart.py", "edits": [{"oldText": OLD, "newText": NEW}]}
    messages = [
        item("user", "<attachment>An attached file</attachment>", visible=False),
        item("user", prompts[0]),
        item("llm", "Editing."),
        *call("c1", "insert_edit_into_file", edit, "Edited `cart.py`"),
        *call("c2", "run_command", {"cmd": "make"}, "There was an error running it"),
        *call("c3", "run_command", {"cmd": "rm -r build"}, "The user rejected the command"),
        item("llm", ANSWERS[0]),
        *(each for _, (p, a) in _later(prompts) for each in (item("user", p), item("llm", a))),
    ]
    return {"cwd": folder, "settings": {"model": "m1"}, "messages": messages}


def _task(folder, prompts, calls, used):
    """`calls` are pairs of the model's message and the one that carries the result."""
    shown, sent = [], []

    def show(kind, text):
        about = {"type": "say", "say": kind, "text": text, "ts": START + 1000 * len(shown)}
        shown.append(about | {"conversationHistoryIndex": len(sent) - 1})

    def request(content):
        details = f"# Current Working Directory ({folder}) Files\n<model>m1</model>"
        show("api_req_started", json.dumps(used))
        details = {"type": "text", "text": f"<environment_details>\n{details}"}
        sent.append({"role": "user", "content": [*content, details]})

    show("text", prompts[0])
    request([{"type": "text", "text": f"<task>{prompts[0]}</task>"}])
    show("text", "Editing.")
    for call, result in calls:
        sent.append({"role": "assistant", "content": call})
        request(result)
    show("completion_result", ANSWERS[0])
    for _, (prompt, answer) in _later(prompts):
        show("user_feedback", prompt)
        request([])
        show("completion_result", answer)
    return {"messages": shown, "sent": sent}


def cline_tasks(folder, prompts=PROMPTS):
    def call(tool, args, output):
        parts = (f"[{tool} for 'it'] Result:", output)
        return f"<{tool}>\n{args}\n</{tool}>", [{"type": "text", "text": text} for text in parts]

    diff = f"<diff>\n------- SEARCH\n{OLD}\n=======\n{NEW}\n+++++++ REPLACE\n</diff>"
    calls = [
        call("replace_in_file", f"<path>cart.py</path>\n{diff}", "The content was saved."),
        call("execute_command", "<command>make</command>", "Command failed with exit code 2."),
        call(
            "execute_command", "<command>rm -r build</command>", "The user denied this operation."
        ),
    ]
    return _task(folder, prompts, calls, {"tokensIn": 4, "cacheReads": 6, "tokensOut": 1})


def roo(folder, prompts=PROMPTS):
    def call(name, tool, args, output):
        use = {"type": "tool_use", "id": name, "name": tool, "input": args}
        return [use], [{"type": "tool_result", "tool_use_id": name, "content": output}]

    diff = f"<<<<<<< SEARCH\n:start_line:2\n-------\n{OLD}\n=======\n{NEW}\n>>>>>>> REPLACE"
    failure = "Command executed in terminal. Command execution was not successful.\nExit code: 2"
    calls = [
        call("c1", "apply_diff", {"path": "cart.py", "diff": diff}, '{"operation":"modified"}'),
        call("c2", "execute_command", {"command": "make"}, failure),
        call("c3", "execute_command", {"command": "rm -r build"}, '{"status":"denied"}'),
    ]
    used = {"apiProtocol": "anthropic", "tokensIn": 10, "cacheReads": 6, "tokensOut": 1}
    return _task(folder, prompts, calls, used)


def cursor_editor(folder, prompts=PROMPTS):
    def call(name, tool, params, **result):
        data = {"toolCallId": name, "name": tool, "status": "completed", "rawArgs": ""}
        data |= {"params": json.dumps(params), "result": json.dumps(result)}
        return {"type": 2, "toolFormerData": data}

    def answer(text):
        return {"type": 2, "text": text, "tokenCount": {"inputTokens": 9, "outputTokens": 4}}

    texts = {"beforeContentId": "composer.content.1", "afterContentId": "composer.content.2"}
    bubbles = [
        {"type": 1, "text": prompts[0]},
        {"type": 2, "text": "Editing."},
        call("c1", "edit_file_v2", {"relativeWorkspacePath": f"{folder}/cart.py"}, **texts),
        call("c2", "run_terminal_command_v2", {"command": "make"}, output="no rule", exitCode=2),
        call("c3", "run_terminal_command_v2", {"command": "rm -r build"}, rejected=True),
        answer(ANSWERS[0]),
        *(each for _, (p, a) in _later(prompts) for each in ({"type": 1, "text": p}, answer(a))),
    ]
    return {
        "messages": [
            bubble | {"createdAt": clock.stamp(START + n * 1000)}
            for n, bubble in enumerate(bubbles)
        ],
        "status": "completed",
        "modelConfig": {"modelName": "m1"},
        "workspaceIdentifier": {"uri": {"scheme": "file", "fsPath": folder}},
    }


def _store_zed(sandbox, document, saved):
    packed = zstandard.ZstdCompressor(write_content_size=False).compress(_bytes(document))
    columns = "threads (id TEXT PRIMARY KEY, summary, updated_at, data_type, data)"
    row = ("u1", "", clock.stamp(saved), "zstd", packed)
    return _database(sandbox.home / ".local/share/zed/threads/threads.db", columns, [row])


def _store_cursor(sandbox, document, saved):
    chat = "u1"
    rows = {"composer.content.1": f"a\n{OLD}\n", "composer.content.2": f"a\n{NEW}\n"}
    if isinstance(document, dict) and isinstance(bubbles := document.get("messages"), list):
        chat = document.get("composerId", chat)
        rows |= {f"bubbleId:{chat}:{n}": _bytes(bubble) for n, bubble in enumerate(bubbles)}
        kinds = (bubble.get("type") if isinstance(bubble, dict) else 2 for bubble in bubbles)
        headers = [{"bubbleId": n, "type": kind} for n, kind in enumerate(kinds)]
        document = document | {"messages": None, "fullConversationHeadersOnly": headers}
    rows |= {f"composerData:{chat}": _bytes(document), "composerData:empty": None}
    path = sandbox.home / ".config/Cursor/User/globalStorage/state.vscdb"
    return _database(path, "cursorDiskKV (key TEXT UNIQUE, value BLOB)", list(rows.items()))


def _task_in(extension):
    def store(sandbox, document, saved):
        task = sandbox.home / ".config/Code/User/globalStorage" / extension / "tasks" / "u1"
        if isinstance(document, dict):
            write(task / "api_conversation_history.json", _bytes(document.get("sent")))
            document = document.get("messages")
        return write(task / "ui_messages.json", _bytes(document))

    return store


def _file_at(relative):
    def store(sandbox, document, saved):
        path = write(sandbox.home / relative, _bytes(document))
        if "avante" in relative:
            write(path.with_name("metadata.json"), [{"project_root": str(sandbox.project)}])
        return path

    return store


def _database(path, table, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        places = ",".join("?" * len(rows[0]))
        database.executemany(f"REPLACE INTO {table.split()[0]} VALUES ({places})", rows)
    return path


def _bytes(document):
    return document if isinstance(document, bytes) else json.dumps(document).encode()


_CHATS = ".local/share/nvim/codecompanion-history/chats"
EDITORS = {
    "zed": (zed, _store_zed),
    "continue": (continue_dev, _file_at(".continue/sessions/u-1.json")),
    "avante": (avante, _file_at(".local/state/nvim/avante/projects/shop/history/0.json")),
    "codecompanion": (codecompanion, _file_at(f"{_CHATS}/{START // 1000}.json")),
    "cline-tasks": (cline_tasks, _task_in("saoudrizwan.claude-dev")),
    "roo": (roo, _task_in("rooveterinaryinc.roo-cline")),
    "cursor-editor": (cursor_editor, _store_cursor),
}


def store(sandbox, agent, document=None, prompts=PROMPTS, saved=START + 600_000):
    make, write_it = EDITORS[agent]
    document = make(str(sandbox.project), prompts) if document is None else document
    path = write_it(sandbox, document, saved)
    os.utime(path, (saved / 1000,) * 2)
    return path
