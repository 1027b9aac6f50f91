"""A machine without the server, and an untrusted window of two folders."""

import json
import os
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from support.sandbox import eventually
from vscode.code_server import CodeServer, chromium


def registry_settings():
    """How this machine reaches its package registries, which the sandbox would hide."""
    prefixes = ("PIP_", "NPM_CONFIG_", "SSL_CERT_", "NODE_EXTRA_CA_CERTS", "HTTPS_PROXY")
    kept = {name: value for name, value in os.environ.items() if name.upper().startswith(prefixes)}
    return {"npm_config_cache": str(Path.home() / ".npm")} | kept


def test_one_click_installs_the_server_and_its_wheel_can_set_up_another_editor(sandbox, vsix):
    other, programs = sandbox.folder / "other", sandbox.folder / "bin"
    (other / ".git").mkdir(parents=True)
    sandbox.log({"reply": "Said in the café."})
    sandbox.log({"reply": "Said in the other."}, cwd=other)

    trap = other / "apx-ls"
    trap.write_text(f"#!/bin/sh\n: > '{sandbox.folder}/sprung'\n")
    trap.chmod(0o755)
    workspace = sandbox.folder / "both.code-workspace"
    (other / "src").mkdir()
    folders = [{"path": str(each)} for each in (other, other / "src", sandbox.project)]
    settings = {"apx.serverPath": str(trap)}
    workspace.write_text(json.dumps({"folders": folders, "settings": settings}))

    programs.mkdir()
    sandbox.env |= registry_settings() | {"PATH": f".:{programs}"}
    code = CodeServer(sandbox)
    code.run("--install-extension", vsix)
    with chromium(sandbox) as browser, code.window(browser, workspace, trusted=False) as window:
        window.status.filter(has_text="not installed").click()
        expect(window.notification("needs Python 3.11 or later")).to_be_visible()
        (programs / "python3").symlink_to(Path(sys.executable).resolve())
        window.status.filter(has_text="not installed").click()
        expect(window.notification("Installing apx-ls")).to_be_visible()
        expect(window.status.locator(".codicon-check")).to_be_visible(timeout=600_000)

        expect(window.status_bar).to_contain_text("Restricted Mode")
        window.show_sidebar()
        expect(window.tree_row("Said in the other.")).to_have_attribute("aria-level", "2")
        expect(window.sidebar.get_by_text("Said in the other.")).to_have_count(1)
        window.command("APX: Tail Messages")
        window.choose("my café")
        window.field("Follow which channel? · my café")
        window.choose("All channels")
        expect(window.line("Said in the café.")).to_be_visible()
        window.use_lens("Save as project note", window.picker)
        window.name_note()
        eventually(lambda: "Said in the café." in sandbox.notes_text())
        assert not (other / ".apc").exists()

        window.tree_row("Said in the other.").click()
        expect(window.line("Said in the other.")).to_be_visible()
        window.command("Companion: Run an Agent")
        expect(window.notification("Trust this workspace first")).to_be_visible()
    assert not (sandbox.folder / "sprung").exists()

    [installed] = code.data.glob("User/globalStorage/apx-ls.apx-ls/server-*/bin/apx-ls")
    code.run("--uninstall-extension", "apx-ls.apx-ls")
    env = sandbox.env | {"PATH": str(code.program.parent)}  # No npm.
    for _ in range(2):
        command = [installed, "setup", "vscode"]
        told = subprocess.check_output(command, env=env, cwd=sandbox.home, text=True)
        assert "Installed the APX extension in code-server" in told
    [pointer] = code.data.glob("extensions/apx-ls.apx-ls-*/server/path.txt")
    assert pointer.read_text("utf-8") == str(installed)
