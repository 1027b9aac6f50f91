"""A real code-server in a sandbox, and Chromium to look at it."""

import json
import os
import re
import shlex
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import sync_playwright

from support import peers
from support.sandbox import copy_tree, eventually
from vscode.window import Window

SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "window.autoDetectColorScheme": True,
    "workbench.reduceMotion": "on",
    "workbench.quickOpen.closeOnFocusLost": False,  # An editor that opens late takes the focus.
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "editor.cursorBlinking": "solid",
}


class CodeServer:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.data = sandbox.home / ".local" / "share" / "code-server"
        self.configure(SETTINGS, "User")
        self.configure({})
        copy_tree(Path(__file__).with_name("companion"), self.data / "extensions" / "companion")
        # conda's own wrapper splits arguments again, and keeps extensions beside the program.
        command = [
            peers.program("node"),
            peers.installed("conda/share/code-server/out/node/entry.js"),
            f"--config={self.data / 'config.yaml'}",
            f"--user-data-dir={self.data}",
            f"--extensions-dir={self.data / 'extensions'}",
        ]
        self.program = self.data / "bin" / "code-server"
        self.program.parent.mkdir()
        self.program.write_text(
            # No marketplace, and no login shell to replace the sandbox's environment.
            "#!/bin/sh\nexport EXTENSIONS_GALLERY={} VSCODE_CLI=1\n"
            f'exec {shlex.join(map(str, command))} "$@"\n'
        )
        self.program.chmod(0o755)

    def configure(self, settings, scope="Machine"):
        (self.data / scope).mkdir(parents=True, exist_ok=True)
        (self.data / scope / "settings.json").write_text(json.dumps(settings))

    def run(self, *arguments):
        command = [self.program, *arguments]
        return subprocess.check_output(command, env=self.sandbox.env, text=True, timeout=120)

    @contextmanager
    def window(self, browser, place, trusted=True):
        """Serve, and open a folder or a .code-workspace file."""
        log = self.data / "output.txt"
        flags = ["--bind-addr=127.0.0.1:0", "--auth=none", "--disable-proxy"]
        flags += ["--disable-telemetry", "--disable-update-check"]
        flags += ["--disable-workspace-trust"] * trusted
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [self.program, *flags],
                env=self.sandbox.env,
                cwd=self.sandbox.home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            url = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+/", log.read_text()))[0]
            size = {"width": 1280, "height": 760}
            looks = {"timezone_id": "UTC", "locale": "en-US", "color_scheme": "dark"}
            with browser.new_context(viewport=size, **looks) as context:
                page = context.new_page()
                page.goto(
                    f"{url}?{'folder' if place.is_dir() else 'workspace'}={quote(str(place))}"
                )
                yield Window(page)
        finally:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def language_servers(self):
        """The ids of the apx-ls servers among this code-server's own processes."""
        listing = subprocess.check_output(["ps", "-ww", "-A", "-o", "pid=,pgid=,args="], text=True)
        rows = [line.split(None, 2) for line in listing.splitlines()]
        ours = [(int(pid), args) for pid, group, args in rows if int(group) == self.process.pid]
        return [pid for pid, args in ours if args.endswith("apx-ls --stdio")]


@contextmanager
def chromium(sandbox):
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        program = peers.program("chromium")
        yield playwright.chromium.launch(executable_path=program, args=flags, env=sandbox.env)
