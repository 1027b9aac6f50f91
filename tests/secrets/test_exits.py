"""Planted secrets leave by no command, MCP tool, hook or file name, but for views of the log."""

import json
from pathlib import Path

import pytest

from apx_ls.apc.project import open_project
from apx_ls.capture.hooks import HOOKS, SESSION_START
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from apx_ls.errors import ApxError
from apx_ls.mcp.server import TOOLS
from apx_ls.views.files import new_view_path
from support.repository import Repository
from support.secrets import GITHUB_TOKEN, ONLY_KINGFISHER_KNOWS, noise

DUMPED, DELEGATED = "k_" + noise(13), noise(15)
"""Only a tool's result says that these are secrets: the conversation's own, or its subagent's."""
PLANTED = [GITHUB_TOKEN[4:], ONLY_KINGFISHER_KNOWS[7:], DUMPED[2:], DELEGATED]
NOT_RUN = {"exec", "run", "send", "setupMeaning"}
"""They need a model, an agent or a download. A prompt's context is that of `apx.context`."""


def leaks(*shown):
    return [secret for secret in PLANTED if secret[:7] in str(shown)]


@pytest.fixture
def run(inside):
    def run(name, **arguments):
        return COMMANDS[f"apx.{name}"].run(Call(open_project(inside.project)), arguments)

    return run


@pytest.fixture
def reply(inside, run, put):
    steps = [
        {"tool": "Bash", "command": "cat .env", "result": f"DB_PASSWORD_PROD={DUMPED}\n"},
        {"tool": "write_file", "args": {"path": "db.py", "content": f"connect('{DUMPED}')\n"}},
    ]
    said = f"The database wants {DUMPED}, the cache {DELEGATED}."
    talk = {"runtime": "codex", "session": "s"}
    run("log", prompt=f"{GITHUB_TOKEN} {ONLY_KINGFISHER_KNOWS} fix the database", **talk)
    ids = run("log", prompt=f"Why {DUMPED}?", reply=said, trace=steps, **talk).data["ids"]
    run("log", prompt="Database?", reply=DUMPED, trace=steps[:1], agent="b", **{"from": "a"})
    [day] = inside.apx_home.glob("projects/*/messages/*.jsonl")
    row = inside.rows()[0] | {"channel": "subagent", "body": f"CACHE_PASS={DELEGATED}"}
    row["meta"] = {"session_id": "helper", "parent_session": "s"}
    with day.open("a") as file:
        print(json.dumps(row), file=file)
    note = f"The database in `db.py` takes {ONLY_KINGFISHER_KNOWS}"
    run("saveNote", title=f"Use {GITHUB_TOKEN}", body=note, allowSecrets=True)
    put("db.py", f"connect('{DUMPED}')\n")
    Repository(inside).commit({}, f"Use {GITHUB_TOKEN}")
    return ids[-1]


def test_no_exit_shows_a_planted_secret(inside, run, reply, model):
    given = {
        "log": {"prompt": "Go on"},
        "search": {"query": "database"},
        "recall": {"query": "database"},
        "context": {"prompt": "The database?", "session": "s"},
        "history": {"from": "a", "to": "b"},
        "resume": {"session": "s", "runtime": "claude-code"},
        "commit": {"revision": "HEAD"},
        "saveNote": {"message": reply, "redact": True},
        "retireNote": {"note": run("notes").data["notes"][0]["id"]},
        "link": {"folder": str(inside.project)},
        "merge": {"home": str(inside.folder)},
        "forget": {"message": reply, "confirm": True},
        **{name: {"session": "s"} for name in ("chat", "export", "compact")},
        **{name: {"message": reply} for name in ("actions", "diff", "attend")},
        **{name: {"path": "db.py"} for name in ("fileHistory", "lines")},
    }
    project, shown = open_project(inside.project), {}
    for name, tool in TOOLS.items():
        shown[f"MCP {name}"] = tool.run(
            Call(project, confined=True), given.get(tool.command[4:], {})
        )
    for agent in HOOKS:
        shown[f"hook {agent}"] = inside.run("hook", agent, SESSION_START).stdout
        assert "takes [redacted" in shown[f"hook {agent}"]
    names = [name[4:] for name in COMMANDS if name[4:] not in NOT_RUN]
    for name in sorted(names, key=lambda name: name in ("retireNote", "forget")):
        try:
            result = run(name, **given.get(name, {}))
        except ApxError as error:
            assert name not in ("sessions", "digest", "recall", "export", "resume", "commit")
            shown[name] = str(error)
            continue
        page = result.page and result.page()
        if page:
            shown[f"title of {name}"] = new_view_path(project, page.name), page.lines[0]
        if name in ("tail", "search", "chat", "actions", "diff", "fileHistory", "lines"):
            assert leaks(page.text), name
        else:
            shown[name] = result.data, page and page.text
        if name in ("export", "saveNote"):
            written = Path(result.data["path"]).read_text("utf-8")
            shown[f"file of {name}"] = (
                written.rpartition("\n### ")[2] if name == "saveNote" else written
            )
        if name == "resume":
            shown["hand-over"] = next(inside.apx_home.rglob("brief.md")).read_text()
            kept = [file.read_bytes() for file in inside.apx_home.glob("apx-ls/mask-cache/*")]
            assert kept and not leaks(kept)
    shown["model"] = model.requests
    assert {name: found for name, text in shown.items() if (found := leaks(text))} == {}


@pytest.mark.parametrize("selected", [f"wants {DUMPED}", f"{DELEGATED[6:]}."])
def test_a_selection_is_guarded_by_what_its_conversation_knows(inside, run, reply, selected):
    with pytest.raises(ApxError, match="holds a password"):
        run("saveNote", body=selected, message=reply)
    assert (
        "[redacted password]"
        in run("saveNote", body=selected, message=reply, redact=True).data["block"]
    )
    assert selected not in inside.notes_text()


def test_a_title_is_masked_by_its_conversation_in_a_view_of_the_log(inside, run, put):
    talk = {"runtime": "codex", "session": "s"}
    write = {"tool": "write_file", "args": {"path": "db.py", "content": "connect_to_the_shop()\n"}}
    run("log", prompt=f"{DUMPED} is refused", **talk)
    run("log", prompt="Go on", reply="Connected.", trace=[write], **talk)
    run("log", prompt="Look", reply=f"DB_PASSWORD={DUMPED}", **talk)
    run("log", prompt="Connected?", runtime="codex", session="other")
    put("db.py", "connect_to_the_shop()\n")
    for result in run("search", query="connected"), run("fileHistory", path="db.py"):
        assert "password\\] is refused" in result.page().text


def test_a_review_masks_the_checks_of_a_conversation_that_it_does_not_list(inside, run, put):
    lines = "".join(f"connect_to_shop_number({n})\n" for n in range(40))
    for session, path, text in (
        ("large", "a.py", lines),
        ("small", "b.py", "open_the_door()\n"),
    ):
        steps = [
            {"tool": "write_file", "args": {"path": path, "content": text}},
            {"tool": "Bash", "command": "cat .env", "result": f"PASS={DUMPED}" * (path == "b.py")},
            {"tool": "Bash", "command": f"pytest --db {DUMPED}", "result": "1 passed"},
        ]
        run("log", prompt="Go", reply="Done.", trace=steps, runtime="codex", session=session)
        put(path, text)
    Repository(inside).commit({}, "Connect")
    call = Call(open_project(inside.project), confined=True)
    assert "pytest --db [redacted" in TOOLS["commit"].run(call, {"revision": "HEAD"})


def test_a_search_and_a_hook_load_the_scanner_only_for_new_text(inside, reply):
    inside.env["PYTHONPROFILEIMPORTTIME"] = "1"
    for command in (["messages", "search", "wants"], ["hook", "codex", SESSION_START]):
        first, again = inside.run(*command), inside.run(*command)
        assert "[redacted" in again.stdout and again.stdout == first.stdout
        assert "kingfisher" in first.stderr and "kingfisher" not in again.stderr
