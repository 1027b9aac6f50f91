"""Saving notes: APX's bytes, the refusals, and nothing lost."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apx_ls.apc.note_saving import save_note, tidied
from apx_ls.apc.notes import parse_notes
from apx_ls.apc.project import open_project
from support.apx import apx_command, call_apx
from support.client import ResponseError
from support.sandbox import APX_LS, symlink
from support.secrets import GITHUB_TOKEN, ONLY_KINGFISHER_KNOWS, PASSWORD

STAMP = "2026-09-21T09:00:38Z"


def undated(text):
    return re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "TS", text)


def refusal(server, **arguments):
    with pytest.raises(ResponseError) as raised:
        server.command("apx.saveNote", **arguments)
    return raised.value


def test_apx_writes_the_same_bytes(sandbox, server):
    theirs = sandbox.folder / "theirs"
    body = "Cents, 购物车 🛒\u2028\x1c\n\n```js\nMath.round(x)\n```\n## A heading\x85"
    for title in ("Totals — décision", ""):
        saved = server.command("apx.saveNote", title=f" {title}\n", body=f"\ufeff\n{body}\xa0 ")
        written = call_apx(
            sandbox, "appendProjectNote", str(theirs), {"title": title, "body": body}
        )
        assert Path(saved["path"]).relative_to(sandbox.project) == Path(written).relative_to(theirs)
        assert sandbox.notes_text().endswith(saved["block"])
        assert sandbox.notes_text().split("\n")[saved["line"]] == saved["block"].split("\n")[1]
    assert undated(sandbox.notes_text()) == undated(Path(written).read_bytes().decode())
    marker = json.loads((sandbox.project / ".apc/project.json").read_bytes())
    assert (sandbox.apx_home / "projects" / marker["apx_id"]).is_dir()


def test_a_kind_and_a_source_add_one_closing_line(sandbox, server):
    (reply,) = server.command("apx.log", reply="Use cents.", agent="/opt/x/co*dex", ts=STAMP)["ids"]
    source = f"from co dex · {STAMP} · message `{reply}`"
    for arguments, ending in (
        ({"message": reply}, f"Use cents.\n\n_{source}_"),
        (
            {"message": reply, "body": "cents", "kind": "decision"},
            f"cents\n\n_decision · {source}_",
        ),
        ({"body": "VAT", "kind": "follow-up"}, "VAT\n\n_follow-up_"),
        ({"body": f"x\n_{source}_"}, f"x\n\\_{source}_"),
    ):
        assert server.command("apx.saveNote", **arguments)["block"].endswith(f"Z\n\n{ending}\n")
    notes = server.command("apx.notes")["notes"]
    assert [(note["body"], note["kind"], note["message"]) for note in notes] == [
        (f"x\n_{source}_", None, None),
        ("VAT", "follow-up", None),
        ("cents", "decision", reply),
        ("Use cents.", None, reply),
    ]


def test_refusals_give_the_reason_and_write_nothing(sandbox, server):
    assert refusal(server, body=" \n").data == {"field": "body", "reason": "empty"}
    too_long = {"field": "body", "reason": "too-long", "body": "é" * 8001}
    refused = refusal(server, body="é" * 8001).data
    assert [each["command"] for each in refused.pop("choices")] == ["apx.editNote"]
    assert refused == too_long
    assert refusal(server, body="x", title="t" * 201).data["field"] == "title"
    assert refusal(server, body="x", kind="idea").data["field"] == "kind"
    assert refusal(server, message="0" * 12).data["field"] == "message"
    assert refusal(server, body=ONLY_KINGFISHER_KNOWS).data["reason"] == "secret"
    assert refusal(server, body="x", title=GITHUB_TOKEN).data["reason"] == "secret"
    secret = refusal(server, body=f"One\n{GITHUB_TOKEN}")
    assert "GitHub token on line 2" in secret.message
    assert GITHUB_TOKEN not in f"{secret.message}{secret.data}"
    assert not (sandbox.project / ".apc").exists()
    assert server.command("apx.saveNote", "é" * 8000)["block"].count("é") == 8000


def test_a_secret_can_be_redacted_or_allowed(sandbox):
    body = f"DB_PASSWORD={PASSWORD}, so type {PASSWORD}."
    assert "--redact" in sandbox.run("note", body, check=False).stderr
    sandbox.run("note", "--redact", "--title", f"Use {PASSWORD}", stdin=body)
    assert undated(sandbox.notes_text()) == (
        "\n## Use [redacted password]\n_TS_\n\n"
        "DB_PASSWORD=[redacted password], so type [redacted password].\n"
    )
    sandbox.run("note", "--allow-secrets", body)
    assert body in sandbox.notes_text()


LINES = st.sampled_from(
    [
        *("", "words", "## title", f"_{STAMP}_", f"### {STAMP}", "_decision_", "- ```", "> ~~~"),
        "_retires note `abcdefghijkl`_",
        *("```", "````py", "~~~", "    ```", "<!-- open", "<pre>", "<div>", "a\r### " + STAMP),
    ]
)


def test_no_body_or_title_can_forge_or_swallow_a_note(inside):
    project = open_project(inside.project)

    @given(st.lists(LINES, max_size=8), st.lists(LINES, max_size=3))
    def check(lines, title_lines):
        title, body = tidied("\n".join(title_lines), "\n".join([*lines, "end", *lines]))
        saved = save_note(project, title, body, None, "")
        text = f"{saved.block}\n## Next\n_{STAMP}_\n\nnext\n"
        first, second = parse_notes(text, saved.path)
        assert (first.title, first.kind, first.ends, second.title) == (title, None, None, "Next")
        assert first.body.startswith(body)
        assert "<h2>Next</h2>" in MarkdownIt().render(text)

    check()


@pytest.mark.parametrize("link", [".apc", ".apc/notes", "today"])
def test_a_link_cannot_lead_a_note_outside(sandbox, link):
    outside = sandbox.folder / "outside"
    outside.mkdir()
    if link == "today":
        path = Path(sandbox.json("note", "first")[0]["path"])
        path.unlink()
        symlink(path, sandbox.project / ".git" / "config")
        assert "not an ordinary file" in sandbox.run("note", "x", check=False).stderr
        path.unlink()
        symlink(path, outside / "file")
    else:
        (sandbox.project / link).parent.mkdir(exist_ok=True)
        symlink(sandbox.project / link, outside)
    assert "leads outside the project" in sandbox.run("note", "x", check=False).stderr
    assert [*outside.iterdir(), *(sandbox.project / ".git").iterdir()] == []


def test_a_full_disk_leaves_no_half_note(sandbox):
    resource = pytest.importorskip("resource")
    sandbox.run("note", "first")
    before = sandbox.notes_text()
    done = subprocess.run(
        [APX_LS, "note", "word " * 1000],
        cwd=sandbox.project,
        env=sandbox.env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (done.returncode, sandbox.notes_text()) == (1, before)
    assert done.stderr.startswith("apx-ls: The note was not saved: File too large")


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's permissions")
def test_a_read_only_repository_gives_a_clear_error(sandbox):
    sandbox.project.chmod(0o555)
    # Root ignores modes until it gives up that capability.
    as_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    done = subprocess.run(
        [*as_user, APX_LS, "note", "x"],
        cwd=sandbox.project,
        env=sandbox.env,
        capture_output=True,
        text=True,
    )
    sandbox.project.chmod(0o755)
    assert done.stderr.startswith("apx-ls: The note was not saved: Permission denied")


OUR_WRITER = """
import sys
from pathlib import Path
from apx_ls.apc.note_saving import save_note
from apx_ls.apc.project import open_project
project = open_project(Path.cwd())
print(flush=True), sys.stdin.read()
for n in range({count}):
    save_note(project, f"{name} {{n}}", f"{name} {{n}};" * 500, None, "")
"""
APX_WRITER = """
console.log();
for await (const _ of process.stdin);
for (let n = 0; n < {count}; n++) {{
  await apx.appendProjectNote(".", {{title: `{name} ${{n}}`, body: `{name} ${{n}};`.repeat(500)}});
}}
"""


def test_eight_writers_lose_nothing(sandbox, long_run):
    count = 1250 if long_run else 50
    commands = [apx_command(APX_WRITER.format(name=name, count=count)) for name in "ab"]
    commands += [[sys.executable, "-c", OUR_WRITER.format(name=n, count=count)] for n in "cdefgh"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen(c, cwd=sandbox.project, env=sandbox.env, **pipes) for c in commands]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:  # All are ready, so they start together.
        writer.stdin.close()
    assert [writer.wait(600) for writer in writers] == [0] * 8
    notes = parse_notes(sandbox.notes_text(), Path())
    titles = [f"{name} {n}" for name in "abcdefgh" for n in range(count)]
    assert sorted(note.title for note in notes) == sorted(titles)
    assert all(note.body == f"{note.title};" * 500 for note in notes)


def test_a_persons_message_is_saved_and_its_replacement_keeps_the_source(sandbox, server):
    server.command("apx.log", prompt="Open drafts only.", reply="Will do.", agent="codex")
    asked = sandbox.tail()[0]["id"]
    old = server.command("apx.saveNote", message=asked)["id"]
    server.command("apx.saveNote", body="Open pull requests as drafts.", replaces=old)
    assert [(n["body"], n["message"]) for n in sandbox.json("notes")] == [
        ("Open pull requests as drafts.", asked),
        ("Open drafts only.", asked),
    ]
    everywhere = sandbox.json("notes", "--scope", "all", "--standing", cwd=sandbox.home)
    assert [note["body"] for note in everywhere] == ["Open pull requests as drafts."]
    assert "add --scope all" in sandbox.run("search", "drafts", cwd=sandbox.home).stdout
