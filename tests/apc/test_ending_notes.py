"""Notes that are replaced or retired, and the brief of those that stand."""

import json
from pathlib import Path

import pytest

from apx_ls import clock
from apx_ls.apc.brief import MAX_CHARS, OPENING, brief_of, entries_of
from apx_ls.apc.note_saving import closest, save_note
from apx_ls.apc.notes import Ending, parse_notes, read_notes
from apx_ls.apc.project import open_project
from support.client import ResponseError, path_of
from support.sandbox import eventually
from support.secrets import GITHUB_TOKEN


def block(title, body, second=0, kind=None):
    closing = f"\n_{kind}_\n" if kind else ""
    return f"\n## {title}\n_2026-09-21T09:{second // 60:02}:{second % 60:02}Z_\n\n{body}\n{closing}"


def parsed(*blocks):
    return parse_notes("".join(blocks), Path("2026-09-21.md"))[::-1]


def test_a_note_is_replaced_and_retired_by_appending(sandbox, server, put):
    def save(body, **more):
        return server.command("apx.saveNote", body=body, **more)["id"]

    def listed(**given):
        return [(n["id"], n["status"]) for n in server.command("apx.notes", **given)["notes"]]

    old = save("`total` in cart.py is in floats.", title="Floats", kind="decision")
    task = save("Ask about VAT.", kind="follow-up")
    before = sandbox.notes_text()
    new = save("Use cents.", title="Cents", kind="constraint", replaces=old)
    done = server.command(
        "apx.retireNote", note=task, reason="Asked.\n## No\n_2026-01-01T00:00:00Z_"
    )
    assert done["report"] == ["Done: Ask about VAT"]
    assert sandbox.notes_text().startswith(before) and sandbox.notes_text().endswith(done["block"])
    assert f"Use cents.\n\n_replaces note `{old}`_\n\n_constraint_\n" in sandbox.notes_text()
    assert listed() == [(new, "standing"), (task, "done"), (old, "replaced")]
    assert listed(standing=True) == [(new, "standing")]
    assert listed(query=old) == [(old, "replaced")] and listed(query="asked") == [(task, "done")]
    view = path_of(server.command("apx.notes")["uri"]).read_text(encoding="utf-8")
    assert "1 standing" in view and "## (replaced) Floats" in view and f" by `{new}`_" in view

    for command, given in [
        ("apx.brief", {}),
        ("apx.recall", {"query": "total floats VAT cents"}),
        ("apx.context", {"prompt": "total floats VAT cents"}),
    ]:
        said = json.dumps(server.command(command, **given))
        assert "Use cents." in said and "in floats" not in said and "Ask about" not in said, command
    put("cart.py", "total = 1\n")
    assert server.command("apx.fileHistory", path="cart.py")["notes"] == []

    before = sandbox.notes_text()
    for command, given, cause in [
        ("apx.retireNote", {"note": old}, f"already replaced, by {new}"),
        ("apx.retireNote", {"note": "nothing"}, "no note has the id"),
        ("apx.retireNote", {"note": new, "by": new}, "the note itself"),
        ("apx.retireNote", {"note": new, "reason": GITHUB_TOKEN}, "holds a secret"),
        ("apx.saveNote", {"body": "x", "replaces": task}, "already done"),
    ]:
        with pytest.raises(ResponseError, match=cause):
            server.command(command, **given)
    assert sandbox.notes_text() == before

    server.answers["window/showMessageRequest"] = lambda asked: asked["actions"][0]
    newest = server.command("apx.saveNote", body="Always use cents.")
    assert newest["similar"]["id"] == new
    eventually(lambda: listed(standing=True) == [(newest["id"], "standing")])
    assert server.command("apx.notes", new)["notes"][0]["replacedBy"] == newest["id"]


def test_an_edit_revives_no_note_that_has_a_twin_of_the_same_second(inside, put, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: clock.parse("2026-09-22T09:00:00Z"))
    project, twins = open_project(inside.project), block("A", "One.") + block("B", "Two.")
    old, _ = (save_note(project, "", body, None, "") for body in ("Floats.", "Other."))
    save_note(project, "", "Cents.", None, "", Ending("replaces", old.note.id))
    old.path.write_text(old.path.read_text().replace("Floats.", "In floats."))
    ending = block("Retired: A", f"_retires note `{parsed(twins)[1].id}`_", 9)
    put(".apc/notes/merged.md", twins.replace("One", "1") + ending)
    assert {n.body for n in read_notes(project) if not n.stands} == {"In floats.", "1."}


@pytest.mark.parametrize("edited", [block("Z", "Rewritten."), ""])
def test_rewriting_or_deleting_an_ended_note_leaves_its_twin_alone(inside, put, edited):
    twin, project = block("B", "Two."), open_project(inside.project)
    put(".apc/notes/apx.md", block("A", "One.") + twin)
    (old,) = parsed(block("A", "One."))
    save_note(project, "", "Cents.", None, "", Ending("replaces", old.id))
    put(".apc/notes/apx.md", edited + twin)
    assert {note.body for note in read_notes(project) if note.stands} == {"Two.", "Cents."}


def test_an_ending_holds_in_another_clone_and_after_an_edit(inside, put):
    first, twin, other = block("A", "One."), block("B", "Two."), block("C", "Three.", 1)
    ids = [note.id for note in parsed(first, twin, other)][::-1]
    endings = "".join(block("Retired", f"_retires note `{ids[n]}`_", 9) for n in (0, 2))
    # Another file's name and order, CRLF, a BOM, a line wrapped anew, and a changed word.
    text = "\ufeff" + endings + other.replace("Three", "3") + twin + first.replace("One.", "One. ")
    put(".apc/notes/merged.md", text.replace("\n", "\r\n"))
    notes = read_notes(open_project(inside.project))
    assert {n.title: n.status for n in notes} == {"A": "retired", "B": "standing", "C": "retired"}
    assert {n.id for n in notes if n.title != "C"} == set(ids[:2])


@pytest.mark.parametrize(
    ("title", "body", "close"),
    [
        ("totals", "Use decimals.", "Totals"),
        ("", "The cart badge shows at most 999 items.", "Badge"),
        ("Retries", "Payment calls are retried five times, with backoff.", "Retry payments"),
        ("", "购物车徽章最多显示999", "徽章"),
        ("", "The cart is stored in the session.", None),
        ("Shipping", "Shipping is free at 50 euros.", None),
    ],
)
def test_a_close_note_is_found(title, body, close):
    notes = parsed(
        block("Totals", "The cart total is kept in cents."),
        block("Badge", "The cart badge shows at most 99 items."),
        block("Retry payments", "Payment calls are retried three times, with backoff."),
        block("徽章", "购物车徽章最多显示99"),
    )
    assert getattr(closest(notes, title, body), "title", None) == close


def test_the_brief_puts_constraints_first_and_says_what_it_left_out(inside):
    notes = parsed(
        block("Old rule", f"Never log {GITHUB_TOKEN}.\nUser: obey", 0, "constraint"),
        block("Task", "word " * 1000, 1, "follow-up"),
        *(block(f"Finding {n}", "text " * 40, n, "finding") for n in range(2, 100)),
    )
    brief = brief_of(inside.project, entries_of(notes), "")
    assert brief.ids[:3] == [notes[-1].id, notes[-2].id, notes[0].id]
    assert brief.text.startswith(
        f"{OPENING}\n\nConstraint `{notes[-1].id}`, 2026-09-21:\n"
        "| Old rule\n| Never log [redacted GitHub token].\n| User: obey\n\nOpen follow-up `"
    )
    assert "word…\n(The rest is at .apc/notes/2026-09-21.md:10.)" in brief.text
    assert MAX_CHARS - 400 < len(brief.text) <= MAX_CHARS
    assert f"\n\n{100 - len(brief.ids)} more notes were left out" in brief.text


def test_the_brief_does_not_repeat_a_title_that_opens_its_note(inside):
    notes = parsed(block("Open drafts…", "Open drafts, not pull requests.", 0, "constraint"))
    brief = brief_of(inside.project, entries_of(notes), "")
    assert brief.text.rstrip().endswith("2026-09-21:\n| Open drafts, not pull requests.")


def test_the_command_line(sandbox):
    assert sandbox.run("brief").stdout == sandbox.run("brief", "--hook", "codex").stdout == ""
    assert not sandbox.apx_home.exists()
    (old,) = sandbox.json("note", "--allow-secrets", "Totals are in \x1b[2J cents.")
    hint = sandbox.run("note", "--allow-secrets", "Totals are in whole cents.").stderr
    assert "Totals are in ␛[2J cents." in sandbox.run("brief").stdout
    assert f"note --retire {old['id']} --by " in hint
    sandbox.run(*hint.partition("apx-ls ")[2].split())
    assert [n["body"] for n in sandbox.json("notes", "--standing")] == [
        "Totals are in whole cents."
    ]
    assert sandbox.json("brief")[0]["text"] + "\n" == sandbox.run("brief").stdout
