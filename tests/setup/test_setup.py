"""`apx-ls setup` beside a user's own settings, and the hook commands that it writes."""

import json
import os
import stat
import subprocess
import tomllib

import pytest

from support.sandbox import APX_LS, BIN

posix = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")


def write(sandbox, name, text):
    path = sandbox.home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def files_of(sandbox):
    files = (file for file in sandbox.home.rglob("*") if file.is_file())
    return {f: f.read_bytes() for f in files if not f.is_relative_to(sandbox.apx_home)}


def program(sandbox, name, script=""):
    write(sandbox, f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_setup_shows_the_change_asks_and_can_undo_it(sandbox):
    saved = '\ufeff// Mine\r\n{\r\n\t"theme": "dark" // at night\r\n}\r\n'.encode()
    real, link = sandbox.folder / "dotfile.json", sandbox.home / ".gemini" / "settings.json"
    real.write_bytes(saved)
    real.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(real)
    for answer in ("n\n", ""):
        refused = sandbox.run("setup", "gemini", stdin=answer, check=False)
        assert f"Change {link}:" in refused.stdout and "turn-end" in refused.stdout
        assert (refused.returncode, real.read_bytes()) == (1, saved) and "--yes" in refused.stderr
    sandbox.run("setup", "gemini", stdin="y\n")
    assert b'\r\n\t"mcpServers": {\r\n' in real.read_bytes()
    assert sandbox.run("setup", "gemini").stdout == "Gemini CLI is set up. Nothing changed.\n"
    sandbox.run("setup", "gemini", "--remove", "--yes")
    assert (real.read_bytes(), link.is_symlink()) == (saved, True)
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_one_damaged_file_stops_every_change(sandbox):
    (sandbox.home / ".claude.json").write_text('{"a":\n')
    done = sandbox.run("setup", "claude-code", "--yes", check=False)
    assert done.returncode == 1 and ".claude.json cannot be edited" in done.stderr
    assert not (sandbox.home / ".claude").exists()


def test_a_damaged_file_with_nothing_of_ours_does_not_stop_removal(sandbox):
    sandbox.run("setup", "claude-code", "--yes")
    broken = write(sandbox, ".gemini/settings.json", '{"a":')
    sandbox.env["PATH"] = str(BIN)
    sandbox.run("setup", "--remove", "--yes")
    assert files_of(sandbox) == {broken: b'{"a":'}


@posix
def test_everything_found_is_set_up_after_one_question_and_removed_without_a_trace(sandbox):
    sandbox.env["PATH"] = os.pathsep.join([str(sandbox.home / "bin"), str(BIN)])
    program(sandbox, "nvim")
    program(sandbox, "hx", "echo 'Configured language servers:'; echo '  ✓ marksman: /m'")
    write(sandbox, ".config/helix/languages.toml", 'language = [{ name = "rust" }] # Mine\n')
    write(sandbox, ".codex/config.toml", 'mcp_servers = { a = { command = "y" } }\n')
    write(sandbox, ".copilot/config.json", "{}")
    servers = write(sandbox, ".cursor/mcp.json", '{"mcpServers": {}}')
    os.link(servers, sandbox.home / "linked.json")
    before = files_of(sandbox)
    assert "--write" in sandbox.run("setup", "helix", check=False).stderr

    assert sandbox.run("setup", stdin="y\n").stderr.count("[y/N]") == 1
    assert "apx-ls" in json.loads((sandbox.home / "linked.json").read_bytes())["mcpServers"]
    helix = tomllib.loads((sandbox.home / ".config/helix/languages.toml").read_text("utf-8"))
    assert helix["language"][1] == {"name": "markdown", "language-servers": ["marksman", "apx-ls"]}
    assert (sandbox.home / ".local/share/nvim/site/plugin/apx-ls.lua").exists()
    assert not (sandbox.home / ".claude").exists()
    assert sandbox.run("setup").stdout.count("Nothing changed") == 5

    program(sandbox, "windsurf", 'echo "$*" >> "$HOME/.apx/asked"; echo apx-ls.apx-ls')
    sandbox.run("setup", "--remove", "--yes")
    assert "--uninstall-extension apx-ls.apx-ls" in (sandbox.apx_home / "asked").read_text()
    (sandbox.home / "bin/windsurf").unlink()
    assert files_of(sandbox) == before


def test_a_write_that_fails_takes_back_those_before_it(sandbox):
    write(sandbox, ".copilot/mcp-config.json", "{}")
    write(sandbox, ".claude/settings.json", '{"theme": "dark"}')
    write(sandbox, ".copilot/hooks", "A file, where a folder is needed.")
    before = files_of(sandbox)
    done = sandbox.run("setup", "--yes", check=False)
    assert done.returncode == 1 and "Nothing was changed" in done.stderr
    assert files_of(sandbox) == before


def test_the_released_hook_is_upgraded_where_it_stands(sandbox):
    released = {"type": "command", "command": "'/my apps/apx-ls' brief --hook codex", "timeout": 5}
    own = {"hooks": [{"type": "command", "command": "cd ~/apx-ls && ./start-mcp.sh"}]}
    groups = {"hooks": {"SessionStart": [{"hooks": [released]}, own]}}
    file = write(sandbox, ".codex/hooks.json", json.dumps(groups))
    sandbox.run("setup", "codex", "--yes")
    ours, theirs = json.loads(file.read_bytes())["hooks"]["SessionStart"]
    [hook] = ours["hooks"]
    assert (theirs, ours["matcher"]) == (own, "startup|clear|compact")
    assert (hook["timeout"], hook["additionalContextLimit"]) == (5, 0)
    assert "session-start" in hook["command"]
    sandbox.run("setup", "--remove", "--yes")
    assert json.loads(file.read_bytes()) == {"hooks": {"SessionStart": [own]}}


@posix
def test_a_hook_finds_the_project_in_its_input_and_never_fails_the_agent(sandbox, put):
    put(".apc/notes/2026-09-21.md", "### 2026-09-21T09:00:00Z\n\nUse cents.\n")
    sandbox.run("setup", "cursor", "--yes")
    [hook] = json.loads((sandbox.home / ".cursor/hooks.json").read_bytes())["hooks"]["sessionStart"]

    def printed(command, sent):
        place = {"cwd": sandbox.home / ".cursor", "env": sandbox.env}
        done = subprocess.run(
            command, shell=True, input=sent.encode(), capture_output=True, **place
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    sent = "\ufeff" + json.dumps({"workspace_roots": [str(sandbox.project)]})
    assert "Use cents." in json.loads(printed(hook["command"], sent))["additional_context"]
    assert printed(hook["command"], "[not JSON") == b""
    assert printed(hook["command"].replace(APX_LS, "/uninstalled/apx-ls"), sent) == b""
    answer = json.loads(sandbox.run("hook", "copilot-cli", "session-start").stdout)
    assert answer["hookSpecificOutput"]["additionalContext"] == answer["additionalContext"]
    assert json.loads(sandbox.run("brief", "--hook", "copilot-cli").stdout) == answer
