"""Exporting a conversation."""

import json
from pathlib import Path

import pytest

from support.client import ResponseError
from support.rows import append, row
from support.secrets import GITHUB_TOKEN, PASSWORD

SESSION = "../s 1"
STEP = {"tool": "shell", "args": {"command": "cat .env"}, "result": f"DB_PASSWORD={PASSWORD}"}


@pytest.fixture(autouse=True)
def conversation(sandbox):
    sandbox.log(
        {"prompt": f"Use {GITHUB_TOKEN}", "reply": "Read.", "trace": [STEP], "session": SESSION},
        *({"reply": f"More {n}", "session": SESSION} for n in range(60)),
        {"reply": f"{'long ' * 5000}end\n## Forged", "session": SESSION},
        {"reply": "Another conversation", "session": "s2"},
    )


def test_markdown_is_whole_and_masked_and_stays_out_of_the_repository(sandbox):
    path = Path(sandbox.run("export", SESSION).stdout.strip())
    text = path.read_text(encoding="utf-8")
    assert path.is_relative_to(sandbox.apx_home) and path.parent.name == "exports"
    assert [each.name for each in sandbox.project.iterdir()] == [".git"]
    assert path.name.startswith("Use-redacted-GitHub-token-")
    assert "\n\nUse [redacted GitHub token]\n" in text and GITHUB_TOKEN not in text
    assert "    DB_PASSWORD=[redacted password]\n" in text
    assert text.endswith("long end\n##### Forged\n")
    assert text.count("\n## ") == 63


def test_it_reads_as_a_document_with_everything_in_its_place(sandbox):
    task = {"tool": "Task", "args": {"description": "Look", "prompt": "Find the kiln"}}
    said = {"interim": ["I will ask.", "Now **glaze**."], "interim_at": [0, 1]}
    helper = {"channel": "subagent", "session_id": "helper", "parent_session": "kiln"}
    append(
        sandbox,
        row("Fire the kiln", "2026-09-21T09:00:00Z", "user", session_id="kiln"),
        row("Find the kiln", "2026-09-21T09:01:00Z", "user", **helper),
        row("In the shed.", "2026-09-21T09:02:00Z", **helper),
        row(
            "", "2026-09-21T09:03:00Z", session_id="kiln", trace=[task], status="cancelled", **said
        ),
    )
    text = Path(sandbox.run("export", "kiln").stdout.strip()).read_text(encoding="utf-8")
    parts = ["# Fire the kiln\n", "## builder · 2026-09-21 09:03 · cancelled\n", "\nI will ask.\n"]
    parts += ["<summary>✓ Task <code>Look</code>", "\n> In the shed.\n", "\nNow **glaze**.\n"]
    assert [text.count(part) for part in parts] == [1] * len(parts)
    assert sorted(parts, key=text.index) == parts
    last = sandbox.tail("--session", "kiln")[-1]["id"]
    whole = json.loads(
        Path(sandbox.run("export", last, "--format=json").stdout.strip()).read_bytes()
    )
    assert [whole["title"], whole["subagents"][0]["title"]] == ["Fire the kiln", "Find the kiln"]


def test_json_goes_where_it_is_told(sandbox):
    sandbox.run("export", SESSION, "-o", "out.json")
    text = (sandbox.project / "out.json").read_text(encoding="utf-8")
    first, second, *others = json.loads(text)["messages"]
    assert (first["body"], len(others)) == ("Use [redacted GitHub token]", 61)
    assert second["trace"][0]["result"] == "DB_PASSWORD=[redacted password]"
    assert GITHUB_TOKEN not in text and PASSWORD not in text


def test_bad_arguments_name_their_field(sandbox, server):
    for field, value in (
        ("session", "nobody"),
        ("format", "pdf"),
        ("path", "relative.md"),
        ("path", str(sandbox.project)),
        ("path", str(sandbox.project / "no" / "such.md")),
    ):
        with pytest.raises(ResponseError) as refusal:
            server.command("apx.export", **{"session": SESSION, field: value})
        assert (refusal.value.code, refusal.value.data["field"]) == (-32602, field)
