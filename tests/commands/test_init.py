"""`init`, with real git."""

import subprocess

import pytest

from apx_ls.commands.init import AGENTS_LINE
from support import peers
from support.sandbox import symlink


@pytest.fixture
def git(sandbox):
    def run(*arguments, check=True):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = [peers.program("git"), *identity, *arguments]
        return subprocess.run(
            command, cwd=sandbox.project, env=sandbox.env, capture_output=True, check=check
        )

    run("init", "--initial-branch=main")
    return run


def files(sandbox):
    return {path: path.read_bytes() for path in sandbox.project.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, f"{AGENTS_LINE}\n"),
        ("# Rules\n", f"# Rules\n\n{AGENTS_LINE}\n"),
        ("\ufeff# Rules\r\nBe brief.", f"\ufeff# Rules\r\nBe brief.\r\n\r\n{AGENTS_LINE}\r\n"),
    ],
    ids=["missing", "clean", "windows"],
)
def test_the_line_is_added_once(sandbox, git, before, after):
    agents = sandbox.project / "AGENTS.md"
    if before:
        agents.write_bytes(before.encode())
    sandbox.run("init", "--yes")
    assert agents.read_bytes().decode() == after
    done = files(sandbox)
    (again,) = sandbox.json("init", "--yes")
    assert (again["agentsLine"], again["mergeDriver"], files(sandbox)) == (True, True, done)


def test_each_offer_is_asked_unless_an_argument_decides(sandbox, git, server):
    def made(**arguments):
        server.command("apx.init", **arguments)
        return sorted(path.name for path in sandbox.project.iterdir())

    assert made() == [".apc", ".git"]  # Nobody answers.
    assert len(server.sent("window/showMessageRequest")) == 2
    server.answers["window/showMessageRequest"] = lambda params: {"title": "Yes"}
    assert made(agentsLine=False) == [".apc", ".git", ".gitattributes"]
    assert made() == [".apc", ".git", ".gitattributes", "AGENTS.md"]
    assert len(server.sent("window/showMessageRequest")) == 4


def test_what_cannot_be_done_is_reported_and_left_alone(sandbox):
    outside = sandbox.folder / "outside.md"
    symlink(sandbox.project / "AGENTS.md", outside)
    (result,) = sandbox.json("init", "--yes")
    assert "leads outside the project" in result["report"][1]
    assert "git repository" in result["report"][2]
    assert not outside.exists() and not (sandbox.project / ".gitattributes").exists()


@pytest.mark.parametrize("earlier", [[], ["Earlier"]], ids=["new file", "shared file"])
def test_git_joins_two_peoples_notes_whole(sandbox, git, earlier):
    def commit(*titles):
        for title in titles:
            # Lines that both notes have are the ones that merge=union loses.
            sandbox.run("note", "-t", title, "--kind", "decision", f"```\n{title}\n```\n\nAgreed.")
        git("add", "--all")
        git("commit", "--message", "Notes")
        return sandbox.notes_text()

    sandbox.run("init", "--merge-driver")
    base = commit(*earlier)
    git("switch", "--create", "teammate")
    theirs = commit("Theirs")
    git("switch", "main")
    ours = commit("Ours")
    git("merge", "teammate", "--no-edit")
    assert sandbox.notes_text() == ours + theirs.removeprefix(base)


def test_an_existing_claude_or_gemini_file_gets_the_line_unless_it_imports_it(sandbox, put):
    claude, gemini = put("CLAUDE.md", "# Rules\n"), put("GEMINI.md", "@./AGENTS.md\n")
    sandbox.run("init", "--agents-line")
    assert claude.read_text() == f"# Rules\n\n{AGENTS_LINE}\n"
    assert gemini.read_text() == "@./AGENTS.md\n"
