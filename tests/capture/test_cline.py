"""Cline CLI's documents, which it writes whole after every message."""

import json
from itertools import count

from capture.reading import follower, messages, problems, transcript
from capture.samples import START, write


def conversation():
    times = count(START, 1000)

    def message(role, *content, **fields):
        blocks = [{"type": "text", "text": it} if isinstance(it, str) else it for it in content]
        return {
            "id": f"m{(time := next(times))}",
            "role": role,
            "content": blocks,
            "ts": time,
            **fields,
        }

    def says(*content):
        used = {"inputTokens": 10, "outputTokens": 5}
        return message("assistant", *content, modelInfo={"id": "m"}, metrics=used)

    def call(name, result, **args):
        asked = says({"type": "tool_use", "id": name, "name": name, "input": args})
        return asked, message("user", {"tool_use_id": name, "content": result})

    ran = [{"success": True}, {"success": False, "error": "Command exited with code 2"}]
    edited = json.dumps({"success": True, "result": "Edited"})
    return [
        message("user", '<user_input mode="act">Fix the </user_input> tag</user_input>'),
        *call("editor", edited, path="cart.py", old_text="a", new_text="b"),
        *call("run_commands", ran, commands=["ls", "make"]),
        *call("ask_question", "Up", question="Round how?"),
        message("user", "So far", metadata={"kind": "compaction_summary"}),
        message("user", "[SYSTEM] Go on"),
        says("Fixed."),
        message("user", '<user_input mode="plan"><mode_notice>x</mode_notice>Plan</user_input>'),
        says("A plan."),
    ]


def test_a_conversation_as_it_is_written(inside):
    folder = inside.home / ".cline" / "data" / "sessions" / "n1"
    about = {"cwd": str(inside.project), "metadata": {"title": "Tags", "git": {"branch": "tax"}}}
    write(folder / "n1.json", [about])
    follow, said = follower(inside), conversation()
    for written in range(len(said) + 1):
        document = {"sessionId": "n1", "messages": said[:written]}
        write(folder / "n1.messages.json", [document], old=False)
        follow()
    assert transcript(inside).split("\n") == [
        "user: Fix the </user_input> tag",
        "user: Up",
        "  - ok editor cart.py 'a'>'b'",
        "  - failed run_commands ls",
        "make",
        "  - ok ask_question",
        "cline [m, 40+20]: Fixed.",
        "user: Plan",
        "cline [m, 10+5]: A plan.",
    ]
    meta = messages(inside)[-1]["meta"]
    assert (meta["title"], meta["branch"], problems(inside)) == ("Tags", "tax", [])


def test_the_extensions_own_prompts_and_one_without_a_time(inside, monkeypatch):
    monkeypatch.setenv("CLINE_SESSION_DATA_DIR", str(inside.home / "moved"))
    texts = ["Plan it", "A plan.", "[TASK RESUMPTION] Please go on.", "Resumed."]
    texts += ["The user approved switching to act mode. Continue with the plan.", "Done."]
    said = [
        {"role": "assistant", "content": text, "ts": START + number * 1000}
        if number % 2
        else {"role": "user", "content": f"<user_input>{text}</user_input>"}
        for number, text in enumerate(texts)
    ]
    write(inside.home / "moved/n1/n1.json", [{"cwd": str(inside.project)}])
    write(inside.home / "moved/n1/n1.messages.json", [{"messages": said}])
    follower(inside)()
    assert transcript(inside) == "user: Plan it\ncline: A plan.\ncline: Resumed.\ncline: Done."
