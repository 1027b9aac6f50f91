import base64
import json
import os
import shutil
import subprocess
import sys
from urllib.parse import quote, quote_plus

import psutil
import pytest
from capture import reading
from capture.samples import START, Claude, write
from capture.samples import append as add_records

from apx_ls import clock
from apx_ls.errors import BadArgument
from support.apx import call_apx, storage
from support.client import ResponseError, path_of
from support.rows import append, bodies, day_file, files_holding, line, row
from support.sandbox import eventually

PASTED = "zqxjk-pasted-by-mistake"


def test_a_message_leaves_the_log_the_index_and_the_views(server, sandbox):
    turn = {"from": "a", "agent": "b", "prompt": f"use {PASTED}", "reply": "ok", "key": "k"}
    prompt, _ = server.command("apx.log", **turn)["ids"]
    sandbox.run("index")
    for name in ("apx.tail", "apx.sessions"):
        server.command(name)
    live = path_of(server.command("apx.tail", follow=True)["uri"])
    (day,) = sandbox.apx_home.glob("projects/*/messages/*")
    size = day.stat().st_size
    assert len(files_holding(sandbox, PASTED)) >= 5

    server.answers["window/showMessageRequest"] = lambda params: {"title": "Forget"}
    result = server.command("apx.forget", prompt)
    assert result["forgotten"] == [prompt] and "own session file" in result["report"][1]
    eventually(lambda: live.exists() and "was forgotten" in live.read_text(encoding="utf-8"))
    server.command("apx.log", **turn)
    server.close()
    assert files_holding(sandbox, PASTED) == [] and day.stat().st_size == size
    blank, reply = sandbox.tail()
    assert (blank["id"], blank["body"], reply["body"]) == (prompt, "", "ok")
    assert bodies(call_apx(sandbox, "readProjectMessages", storage(sandbox))) == ["ok", "ok", ""]


def test_an_export_that_a_backup_brings_back_goes_again(sandbox):
    sandbox.log({"prompt": f"use {PASTED}", "session": "s"})
    sandbox.run("export", "s")
    shutil.copytree(sandbox.apx_home / "projects", sandbox.folder / "backup")
    sandbox.run("forget", "--text", "--yes", stdin=PASTED)
    shutil.copytree(sandbox.folder / "backup", sandbox.apx_home / "projects", dirs_exist_ok=True)
    assert bodies(sandbox.tail()) == ["use [forgotten]"]
    assert files_holding(sandbox, PASTED) == []


def test_nothing_is_forgotten_without_a_yes(server, sandbox):
    (prompt,) = server.command("apx.log", prompt=PASTED)["ids"]
    with pytest.raises(ResponseError, match="Nothing was forgotten"):
        server.command("apx.forget", prompt)
    assert "--yes" in sandbox.run("forget", prompt, check=False).stderr
    assert bodies(sandbox.tail()) == [PASTED]


def test_a_session_goes_with_its_tool_rows_and_subagents(sandbox):
    append(
        sandbox,
        row(PASTED, kind="user", session_id="s"),
        row("read()", kind="tool", session_id="s", tool="read", result=PASTED),
        row("seen", session_id="s"),
        row(PASTED, channel="subagent", session_id="child", parent_session="s"),
        row("kept", session_id="other"),
    )
    before = {message["id"] for message in sandbox.tail()}
    assert len(sandbox.json("forget", "--session", "s", "--yes")[0]["forgotten"]) == 3
    assert files_holding(sandbox, PASTED) == []
    assert {message["id"] for message in sandbox.tail()} == before
    assert sorted(bodies(sandbox.tail())) == ["", "", "", "kept"]


def test_the_question_names_the_conversation_and_not_a_subagents_task(server, sandbox):
    append(
        sandbox,
        row("Plan the rebate", kind="user", session_id="s"),
        row("Read the contract", channel="subagent", session_id="child", parent_session="s"),
        row("Find the clause", channel="subagent", session_id="inner", parent_session="child"),
    )
    asked = []
    server.answers["window/showMessageRequest"] = lambda params: asked.append(params["message"])
    for which in ({"session": "s"}, {"message": sandbox.tail()[1]["id"]}, {"text": "clause"}):
        with pytest.raises(ResponseError, match="Nothing was forgotten"):
            server.command("apx.forget", **which)
    assert [question.removesuffix("? This cannot be undone.") for question in asked] == [
        "Forget 3 messages, the whole conversation “Plan the rebate”",
        "Forget 1 message, “Read the contract”, from “Plan the rebate”",
        "Forget “clause” (6 characters) in 1 message, and never log it again",
    ]


def test_torn_lines_summaries_exports_and_views_go_and_the_rest_is_named(model, inside, server):
    c = Claude(inside, "session-1", START - 10**6)
    title = {"type": "ai-title", "aiTitle": f"On {PASTED}", "sessionId": c.session}
    records = [c.user(f"use {PASTED} to log in"), title, c.says("ok"), *c.turn("more", "fine")]
    write(c.path, records)
    reading.capture(inside)
    (day,) = inside.apx_home.glob("projects/*/messages/*")
    day.write_bytes(b"another's torn line\n" + day.read_bytes().partition(b" to log")[0])
    shutil.rmtree(day.parents[1] / "apx-ls")
    reading.capture(inside)
    inside.log({"prompt": "unrelated", "session": "other"})
    model.script(f"They said to use {PASTED}.")
    server.command("apx.compact", session=c.session)
    prompt = inside.tail()[0]["id"]
    server.command("apx.export", session=c.session)
    unrelated = server.command("apx.export", session="other")["path"]
    server.command(
        "apx.export", session=c.session, path=str(elsewhere := inside.home / f"{PASTED}.md")
    )
    server.command("apx.notes", query=PASTED)
    note = write(inside.project / ".apc/notes/a.md", f"use {PASTED} to log in\n".encode())
    write(day.parents[1] / "apx-ls/made/by/another/feature", PASTED.encode())

    result = server.command("apx.forget", message=prompt, confirm=True)
    assert files_holding(inside, PASTED) == [] and os.path.exists(unrelated)
    assert result["remains"] == [str(c.path), str(note), str(elsewhere)]
    assert f"  {c.path} (claude-code's session)" in result["report"]
    reading.capture(inside)
    assert bodies(inside.tail()) == ["", "ok", "more", "fine", "unrelated", ""]
    assert files_holding(inside, PASTED) == [] and b"another's torn line\n" in day.read_bytes()


def test_a_text_goes_in_every_escaping_and_project_and_stays_out(inside):
    secret = 'p"ä\\ss/😀<zqxjk-word'
    nested = json.dumps({"config": json.dumps({"key": secret}).replace("/", "\\/")})
    every_letter = "".join(
        f"\\u{ord(letter):04X}" for letter in secret.replace("😀", "\ud83d\ude00")
    )
    inside.settings("[log]\ntool_result_bytes = 1000")
    c = Claude(inside)
    call = c.calls("t", "Bash", {"command": f"login {secret}", secret: 1})
    write(c.path, [c.user(f"use {secret}!"), call, c.result("t", nested), c.says("In.")])
    reading.capture(inside)
    (inside.folder / "other").mkdir()
    inside.log({"prompt": f"also {secret}"}, cwd=inside.folder / "other")
    append(inside, row(f"chat {secret}", channel="telegram"), channel="telegram")
    whole = line(row("APX: @."))
    day_file(inside).write_bytes(
        whole.replace(b"@", every_letter.encode()) + line(row(secret))[:-9]
    )
    theirs = write(inside.apx_home / "projects/x/agents/a/conversations/1.md", secret.encode())
    inside.run("index")

    (result,) = inside.json("forget", "--text", "--yes", stdin=f"{secret}\r\n")
    assert (len(result["forgotten"]), result["remains"]) == (5, [str(c.path), str(theirs)])
    theirs.unlink()
    size = sum(file.stat().st_size for file in inside.apx_home.glob("projects/*/messages/*"))
    assert reading.capture(inside) == 0
    assert size == sum(
        file.stat().st_size for file in inside.apx_home.glob("projects/*/messages/*")
    )
    results = [{"result": "x" * at + secret + "y" * 2000} for at in range(440, 500, 4)]
    inside.log({"prompt": f"again {secret}", "reply": "No.", "trace": results})
    assert files_holding(inside, "zqxjk") == files_holding(inside, "ä") == []
    asked, answered, *rest = inside.tail()
    assert bodies([asked, answered, *rest]) == [
        *("use [forgotten]!", "In.", "APX: [forgotten].", "again [forgotten]", "No.")
    ]
    (step,) = answered["trace"]
    assert step["args"] == {"command": "login [forgotten]", "[forgotten]": 1}
    assert json.loads(json.loads(step["result"])["config"]) == {"key": "[forgotten]"}


def test_a_key_of_several_lines_goes_where_a_tool_numbered_them_and_rows_keep_their_shape(inside):
    key = ["-----BEGIN KEY-----", "A1b2" * 8, "C3d4" * 8, "-----END KEY-----"]
    numbered = "\n".join(f"{number}\t{text}" for number, text in enumerate(key))
    turn = {"prompt": "\r\n".join(key), "reply": "runtime", "trace": [{"result": numbered}]}
    reading.command(inside, "apx.log", runtime="codex", **turn)
    day_file(inside).write_bytes(line(row(key[1])).partition(b"A1b2" * 4)[0] + b"A1b2" * 3)
    for text in ("\n    ".join(key), "runtime"):
        reading.command(inside, "apx.forget", text=text, confirm=True)
    assert files_holding(inside, "A1b2") == files_holding(inside, "C3d4") == []
    shown = [(each["channel"], each["body"]) for each in reading.messages(inside)]
    assert shown == [("runtime", "[forgotten]"), ("runtime", "***")]
    for text in ("", "short", "x" * 70_000):
        with pytest.raises(BadArgument, match="6 to 65,536 characters"):
            reading.command(inside, "apx.forget", text=text, confirm=True)


@pytest.mark.parametrize("lock", ["apx-ls.index.lock", "apx-ls.lock"])
def test_a_suspended_indexer_is_passed_and_a_suspended_writer_is_named(sandbox, lock):
    (logged,) = sandbox.log({"prompt": PASTED})
    sandbox.run("index")
    script = "import filelock, sys\nwith filelock.FileLock(sys.argv[1]): print(flush=True); input()"
    command = [sys.executable, "-c", script, day_file(sandbox).parents[1] / lock]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        try:
            holder.stdout.readline()
            psutil.Process(holder.pid).suspend()
            done = sandbox.run("forget", *logged["ids"], "--yes", check=False)
        finally:
            holder.kill()
    if "index" in lock:
        assert (done.returncode, files_holding(sandbox, PASTED)) == (0, [])
    else:
        assert f"Process {holder.pid} is suspended" in done.stderr
        assert bodies(sandbox.tail()) == [PASTED]


def test_a_plain_editors_open_views_are_cleared_after_a_forget_in_a_terminal(server, sandbox):
    sandbox.log({"prompt": f"use {PASTED}"})
    server.answers["workspace/applyEdit"] = lambda params: {"applied": True}
    found = server.command("apx.search", query=PASTED)["uri"]
    live = server.command("apx.tail", follow=True)["uri"]
    server.open(found)
    server.open(live)
    server.notify("apx/hold", {"uri": live, "hold": True})
    sandbox.run("forget", "--text", "--yes", stdin=PASTED)
    for uri, wanted in ((found, "This view was cleared"), (live, "use [forgotten]")):
        asked = server.wait_for("workspace/applyEdit", lambda p, u=uri: u in p["edit"]["changes"])
        assert wanted in asked["edit"]["changes"][uri][0]["newText"]
    assert files_holding(sandbox, PASTED) == []


def test_a_text_goes_when_encoded_cut_in_half_or_in_a_conflicted_copy(inside):
    secret = "Zq9/wy+@z kjx-horse>>>battery??staple"
    encoded = [base64.b64encode(b"u:p"[:at] + secret.encode() + b"\n").decode() for at in range(3)]
    forms = [quote(secret), quote(secret, safe="").replace("%2F", "%2f"), quote_plus(secret)]
    forms += [*encoded, base64.urlsafe_b64encode(secret.encode()).decode(), quote(encoded[0])]
    forms.append(base64.encodebytes(b"x" * 40 + secret.encode()).decode())
    inside.settings("[log]\ntool_result_bytes = 1000")
    halved = [
        "." * 460 + secret + "." * 2000,
        ["." * 2000 + secret + "." * 460],
        "." * 460 + encoded[0] + "." * 2000,
    ]
    trace = [{"result": result} for result in (*forms, *halved)]
    reading.command(inside, "apx.log", prompt="before", reply="ok", trace=trace)
    (day,) = inside.apx_home.glob("projects/*/messages/*")
    shutil.copy(day, day.with_name(f"{day.stem} (conflicted copy).jsonl"))
    named = inside.home / "Is-Zq9-wy-z-kjx-horse-battery.md"
    session = reading.messages(inside)[0]["session"]
    reading.command(inside, "apx.export", session=session, path=str(named))

    assert reading.command(inside, "apx.forget", text=secret, confirm=True)["remains"] == [
        str(named)
    ]
    reading.command(inside, "apx.log", prompt="after", reply="ok", trace=trace)
    for piece in ("kjx", "staple", *(each[8:18] for each in encoded), forms[-1][60:70]):
        assert files_holding(inside, piece) == [], piece
    for reply in reading.messages(inside)[1::2]:
        results = [step["result"] for step in reply["trace"]]
        assert results[:4] == [*["[forgotten]"] * 3, "[forgotten]o="]
        assert all("[forgotten]" in result for result in results[: len(forms)])


def test_what_was_not_captured_yet_goes_with_its_conversation_but_not_what_is_said_later(inside):
    c = Claude(inside, "session-1")
    write(c.path, c.turn("Help with the reviews", "Yes."))
    reading.capture(inside)
    (day,) = inside.apx_home.glob("projects/*/messages/*")
    shutil.copy(day, day.with_name(f"{day.stem}.sync-conflict-1.jsonl"))
    add_records(c.path, c.turn(PASTED, PASTED))
    helper = [each | {"isSidechain": True, "agentId": "a1"} for each in c.turn(PASTED, PASTED)]
    write(c.path.with_suffix("") / "subagents/agent-a1.jsonl", helper)
    reading.command(inside, "apx.forget", session=c.session, confirm=True)
    add_records(c.path, Claude(inside, c.session, clock.now() + 1).turn("Go on", "Later."))
    reading.capture(inside)
    assert files_holding(inside, PASTED) == files_holding(inside, "the reviews") == []
    assert [body for body in reading.bodies(inside) if body] == ["Go on", "Later."]


def test_a_title_that_came_after_the_message_goes_and_does_not_come_back(inside):
    c = Claude(inside)
    title = {"type": "ai-title", "aiTitle": f"On {PASTED}"}
    write(c.path, [*c.turn(f"Use {PASTED}", "Yes."), *c.turn("Shorter", "Done."), title])
    reading.capture(inside)
    reading.command(inside, "apx.forget", message=reading.messages(inside)[0]["id"], confirm=True)
    add_records(c.path, [*c.turn("More", "Here."), title | {"aiTitle": f"More on {PASTED}"}])
    assert reading.capture(inside) == 1
    assert reading.command(inside, "apx.sessions")["sessions"][0]["title"] == "Yes."
    assert files_holding(inside, PASTED) == []


def test_a_note_hides_the_text_at_once_and_loses_it_if_the_person_agrees(server, sandbox):
    text = f"\ufeff\r\n## Login\r\n_2026-03-01T10:00:00Z_\r\n\r\nUse {PASTED} there.\r\n"
    note = write(sandbox.project / ".apc/notes/2026-03-01.md", text.encode())
    assert PASTED in sandbox.run("brief").stdout
    assert "--notes" in server.command("apx.forget", text=PASTED, confirm=True)["report"][0]
    assert files_holding(sandbox, PASTED) == []
    assert "Use [forgotten] there." in str(server.command("apx.brief"))
    assert note.read_bytes() == text.encode()
    server.answers["window/showMessageRequest"] = lambda params: params["actions"][0]
    server.command("apx.forget", text=PASTED)
    eventually(lambda: note.read_bytes() == text.replace(PASTED, "[forgotten]").encode())
