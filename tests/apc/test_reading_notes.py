"""Reading, listing and checking notes."""

import sys
from pathlib import Path

import pytest

from apx_ls.apc.notes import NOT_A_SECRET, parse_notes, propose_title
from support.client import path_of
from support.sandbox import symlink
from support.secrets import GITHUB_TOKEN, ONLY_KINGFISHER_KNOWS

FILE = """\
## Café [totals] · 1
_2026-09-21T09:00:38Z_

In cents.\x1b[2J
## Only a heading
```open

_decision · from codex · 2026-09-21T09:00:00Z · message `g1x7m2p0c4de`_

### 2026-09-22T10:00:00Z

Badges cap at 99.
### 2026-13-45T10:00:00Z
"""


def write(sandbox, text, name="2026-09-21.md"):
    path = sandbox.project / ".apc" / "notes" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [FILE, "\ufeff" + FILE, FILE.replace("\n", "\r\n"), FILE.replace("\n", "\r"), FILE.rstrip()],
    ids=["clean", "bom", "crlf", "cr", "no final newline"],
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    notes = parse_notes(text, Path())
    assert [(n.title, n.kind, n.message, n.line, n.end_line) for n in notes] == [
        ("Café [totals] · 1", "decision", "g1x7m2p0c4de", 0, 7),
        ("", None, None, 9, 12),
    ]
    assert [note.body for note in notes] == [
        "In cents.\x1b[2J\n## Only a heading\n```open",
        "Badges cap at 99.\n### 2026-13-45T10:00:00Z",
    ]


def test_the_view_is_inert_and_a_query_narrows_it(sandbox, server):
    path = write(sandbox, FILE)
    assert path_of(server.command("apx.notes")["uri"]).read_text(encoding="utf-8") == (
        "# Notes · my café\n\n_2 notes, newest first_\n\n"
        "## Badges cap at 99. ### 2026-13-45T10:00:00Z · "
        "2026-09-22 10:00 · `.apc/notes/2026-09-21.md:10`\n\n"
        "    Badges cap at 99.\n    ### 2026-13-45T10:00:00Z\n\n_note `mqr5cp7wnp2s`_\n\n"
        "## Café \\[totals\\] • 1 · 2026-09-21 09:00 · `.apc/notes/2026-09-21.md:1`\n\n"
        "    In cents.␛[2J\n    ## Only a heading\n    ```open\n\n"
        "_decision · from message `g1x7m2p0c4de` · note `6sau5rj3qff6`_\n"
    )

    def lines(query):
        return [note["line"] for note in server.command("apx.notes", query)["notes"]]

    assert (lines("CAFE decision"), lines("since:2026-09-22"), lines("98")) == ([0], [9], [])
    path.write_bytes(FILE.replace("99", "98").encode())
    assert lines("98") == [9]


def test_notes_that_apx_wrote_are_listed(sandbox):
    sandbox.load_apx_fixture()
    titles = [note["title"] for note in sandbox.json("notes")]
    assert titles == ["Follow-up", "", "Cart totals — décision"]


def test_a_link_outside_is_named_and_not_read(sandbox):
    outside = sandbox.folder / "outside.md"
    outside.write_text("### 2026-09-23T10:00:00Z\n\nPrivate\n")
    symlink(write(sandbox, FILE).with_name("link.md"), outside)
    listed = sandbox.run("notes").stdout
    assert "link.md leads outside the project" in listed
    assert "Badges" in listed and "Private" not in listed


def test_check_fails_on_a_secret_anywhere_in_a_file(sandbox):
    write(sandbox, f"{FILE}{GITHUB_TOKEN} {NOT_A_SECRET}\n")
    assert sandbox.run("notes", "--check").stdout == ""
    write(sandbox, f"Before any note\r\n{GITHUB_TOKEN}\r\n{ONLY_KINGFISHER_KNOWS}", "typed.md")
    done = sandbox.run("notes", "--check", check=False)
    first, second = done.stdout.splitlines()
    assert (done.returncode, first) == (1, ".apc/notes/typed.md:2: GitHub token")
    assert second.startswith(".apc/notes/typed.md:3: ")


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Totals are in cents. Always.", "Totals are in cents"),
        ("\n## **Use** `cart.total()`\nMore", "Use cart.total()"),
        ("```py\nx = 1\n```\n1. Round once", "Round once"),
        ("```py\nx = 1\n```", "x = 1"),
        ("购物车徽章最多显示99。其他", "购物车徽章最多显示99"),
        ("word " * 11 + "overflowing", "word " * 10 + "word…"),
        (f"The key is {GITHUB_TOKEN}", "The key is"),
        (f"The key is {ONLY_KINGFISHER_KNOWS}", "The key is…"),
        ("---", ""),
        ("Yes, the cache is per user.", "The cache is per user"),
        ("**In short:** retry three times.", "Retry three times"),
        ("Yes,\n\nUse [the retry guide](https://example.org/a) here.", "Use the retry guide here"),
        (f"Follow https://example.org/{'a/' * 30}retries now", "Follow …/retries now"),
    ],
    ids=range(13),
)
def test_a_title_is_proposed_from_the_text(text, title):
    assert propose_title(text) == title


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_file_whose_name_is_not_utf8_is_named_and_the_others_are_read(sandbox, put):
    for name in ("caf\udce9", "plain"):
        put(f".apc/notes/{name}.md", "### 2026-01-01T10:00:00Z\nKept.\n")
    assert [note["body"] for note in sandbox.json("notes")] == ["Kept."]
    assert "has a name that is not UTF-8" in sandbox.run("notes").stdout
    assert "has a name that is not UTF-8" in sandbox.run("notes", "--json").stderr
