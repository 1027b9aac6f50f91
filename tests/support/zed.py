"""The real Zed on a virtual display, typed into with xdotool. Only its model is scripted."""

import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack

from support import peers
from support.scripted import Tool
from support.wires import ChatCompletions

_USER = "nobody" if os.name == "posix" and os.geteuid() == 0 else None
"""Zed does not run as root."""


class Zed(ChatCompletions):
    name = runtime = "zed"

    def __init__(self, sandbox):
        self.sandbox, self._prefix = sandbox, peers.installed("zed")
        super().__init__()
        self._running, self._display = ExitStack(), None
        model = {"name": "coder", "max_tokens": 100_000}
        provider = {"api_url": f"{self.url}/v1", "available_models": [model]}
        settings = {
            "auto_update": False,
            "telemetry": {"diagnostics": False, "metrics": False},
            "server_url": self.url,
            "enable_language_server": False,
            "auto_install_extensions": {"html": False},
            "session": {"trust_all_worktrees": True},
            "language_models": {"openai_compatible": {"scripted": provider}},
            "agent": {
                "default_model": {"provider": "scripted", "model": "coder"},
                "tool_permissions": {"default": "allow"},
            },
        }
        keys = [{"bindings": {"f6": "agent::ToggleFocus"}}]
        (folder := sandbox.home / ".config" / "zed").mkdir(parents=True)
        for name, value in (("settings", settings), ("keymap", keys)):
            (folder / f"{name}.json").write_text(json.dumps(value), encoding="utf-8")

    def ask(self, prompt, session=None):
        """Zed shows nothing to wait on, so it types again until the model is asked."""
        self._display = self._display or self._open()
        asked = len(self.requests)
        for attempt in range(12):
            if attempt or not session:
                self._xdotool("mousemove", "600", "400", "key", "F6")
            time.sleep(3)
            self._xdotool("key", "ctrl+a", "type", "--delay", "60", prompt)
            self._xdotool("key", "Return")
            for _ in range(20):
                time.sleep(0.5)
                if len(self.requests) > asked:
                    return
        raise AssertionError("Zed did not ask the model")

    def is_for_a_turn(self, body):
        return (
            bool(body.get("tools"))
            or "overwrite" in str(body["messages"][-1]).lower()
            or "new file" in str(body["messages"][-1])
        )

    def shell(self, command, say=""):
        return Tool("terminal", {"command": command, "cd": str(self.sandbox.project)}, say)

    def read(self, path, say=""):
        return Tool("read_file", {"path": f"{self.sandbox.project.name}/{path}"}, say)

    def overwrite(self, path, text):
        """Two answers: Zed asks for the text after the call."""
        path = f"{self.sandbox.project.name}/{path}"
        args = {"display_description": "Change it", "path": path, "mode": "overwrite"}
        return Tool("edit_file", args), f"```\n{text}\n```"

    def close(self):
        self._running.close()
        super().close()

    def _open(self):
        for path in (self.sandbox.folder, *self.sandbox.folder.rglob("*")) if _USER else ():
            if not path.is_relative_to(self.sandbox.apx_home):
                shutil.chown(path, _USER)
        screen = [peers.program("Xvfb"), "-displayfd", "1", "-screen", "0", "1200x800x24"]
        number = self._start(screen, stdout=subprocess.PIPE).stdout.readline()
        display = f":{int(number)}"
        self._start(
            [self._prefix / "lib" / "zed" / "zed-editor", self.sandbox.project],
            DISPLAY=display,
            VK_ICD_FILENAMES=str(min(self._prefix.glob("share/vulkan/icd.d/lvp*.json"))),
            ZED_ALLOW_EMULATED_GPU="1",
            SCRIPTED_API_KEY="dummy",
            SHELL="/bin/sh",
        )
        self._display = display
        self._xdotool("search", "--sync", "--onlyvisible", "--class", "zed", "windowfocus")
        time.sleep(10)
        return display

    def _start(self, command, stdout=subprocess.DEVNULL, **variables):
        env = self.sandbox.env | variables
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=stdout, env=env, user=_USER
        )
        self._running.enter_context(process)
        self._running.callback(process.terminate)
        return process

    def _xdotool(self, *arguments):
        env = self.sandbox.env | {"DISPLAY": self._display}
        subprocess.run([peers.program("xdotool"), *arguments], env=env, check=True, timeout=120)
