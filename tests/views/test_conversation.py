"""What a plugin is told about a conversation: its looks, where it opens, and where lines lead."""

from support.client import path_of, position
from support.rows import append, row
from support.views import lens, text_at

OLD = "2026-09-21T09:00:00Z"
EDIT = {"tool": "Edit", "edits": [{"path": "cart.py", "old": "floats", "new": "cents"}]}
RUN = {"tool": "Bash", "command": "make", "result": "fine\n" * 40 + "warning 4711: slow"}


def test_markup_hides_in_an_agents_prose_but_never_in_code_or_a_persons_words(server):
    code = "```sh\n# **keep** `this`\n```\nSee **/a and b/**, or f(**a, g(**b))."
    reply = f"## Größe\n**Use `cents`**, not ``a`b``.\n{code}"
    server.command("apx.log", prompt="# a **log** `line`", reply=reply, agent="_x_", session="s")
    uri = server.command("apx.chat", session="s")["uri"]
    lines = server.open(uri)
    found = server.request("apx/decorations", {"textDocument": {"uri": uri}})
    for line, start, _, end in sorted(found["hidden"], reverse=True):
        lines[line] = lines[line][:start] + lines[line][end:]
    ((first, _, last, _),), ((speaker, *_),) = found["yours"], found["speaker"]
    assert lines[first].startswith("You · ") and lines[last] == "    # a **log** `line`"
    assert lines[speaker].split(" · ")[::2] == ["_x_"]
    shown = "\n".join(line[4:] for line in lines[speaker + 2 :])
    assert shown == f"Größe\nUse cents, not a`b.\n{code}\n"


def test_an_old_conversation_opens_at_its_start_and_a_running_one_at_its_end(server):
    _, reply = server.command("apx.log", prompt="A?", reply="B.", session="s", ts=OLD)["ids"]
    assert server.command("apx.chat", session="s")["line"] == 0
    assert server.command("apx.chat", around=reply)["line"] > 0
    listed = server.command("apx.sessions")["uri"]
    assert server.apply(lens(server, listed, "Open conversation"))["line"] == 0
    server.command("apx.log", prompt="C?", reply="D.", session="s")
    assert server.command("apx.chat", session="s")["line"] > 0


def test_an_edit_leads_to_its_diff_a_count_to_the_actions_and_a_hit_to_its_words(server):
    server.command("apx.log", prompt="Round once", reply="Done.", trace=[EDIT, RUN], session="s")
    uri = server.command("apx.chat", session="s")["uri"]
    lines = server.open(uri)
    for opening, wanted in (("- ✓ Edit", "+cents"), ("**2 actions", "# Actions of")):
        at = next(at for at, line in enumerate(lines) if line.startswith(opening))
        target = server.ask("definition", uri, position=position(at, 0))["uri"]
        assert wanted in path_of(target).read_text(encoding="utf-8")

    for query, words in ((r"in:tools warning \d+", "warning 4711"), ("D.ne", "Done")):
        (hit,) = server.command("apx.search", query=query, regex=True, rows=True)["rows"]
        assert words in hit["label"] and hit["detail"].endswith(" · Round once")
        opened = server.command(hit["command"], **hit["arguments"])["uri"]
        shown = server.wait_for("window/showDocument", lambda it, uri=opened: it["uri"] == uri)
        assert text_at(server.open(opened), shown["selection"]) == words


def test_subagents_need_not_use_up_the_limit_of_a_list(server, sandbox):
    server.command("apx.log", prompt="Plan", reply="Done.", session="main", ts=OLD)
    append(sandbox, row("Seen.", "2026-09-22T09:00:00Z", session_id="sub", parent_session="main"))
    for subagents, wanted in ((None, "sub"), (False, "main"), (True, "sub")):
        (listed,) = server.command("apx.sessions", limit=1, subagents=subagents)["sessions"]
        assert listed["id"] == wanted


def test_a_digest_leads_to_the_weeks_beside_it_and_to_unfinished_work(server):
    server.command("apx.log", prompt="Sort it", reply="I…", status="cancelled", ts=OLD)
    uri = server.command("apx.digest", since="2026-09-28", until="2026-10-04")["uri"]
    earlier = server.apply(lens(server, uri, "Previous week"))["uri"]
    lines = server.open(earlier)
    assert lines[0].endswith("2026-09-21 to 2026-09-27")
    assert lines[lens(server, earlier, "Resume conversation")["range"]["start"]["line"]][2] == "✗"
    later = server.apply(lens(server, earlier, "Next week"))["uri"]
    assert server.open(later)[0].endswith("2026-09-28 to 2026-10-04")
