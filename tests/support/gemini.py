"""The real Gemini CLI, offline: only its model is scripted.

    with Gemini(sandbox) as gemini:  # before starting the server or an editor
        gemini.script(shell("ls", say="Looking."), write("a.txt", "A\\n"), "Done.")
        ...  # run with the runtime `gemini`: it asks permission ("Allow", "Reject") for both tools
        gemini.requests[-1]["contents"]

Each scripted answer is one model response, so a turn is any tool calls and then a string.
"""

import json

from support.real_agent import RealAgent
from support.scripted import Hold, Status, Tool

__all__ = ["Gemini", "Hold", "Status", "Tool", "edit", "read", "shell", "write"]

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "model": {"name": "gemini-2.5-flash"},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "tools": {"useRipgrep": False},
}


def shell(command, say=""):
    return Tool("run_shell_command", {"command": command, "description": "Run a command"}, say)


def read(path, say=""):
    return Tool("read_file", {"file_path": str(path)}, say)


def write(path, content, say=""):
    return Tool("write_file", {"file_path": str(path), "content": content}, say)


def edit(path, old, new, say=""):
    args = {"file_path": str(path), "old_string": old, "new_string": new, "instruction": "Edit"}
    return Tool("replace", args, say)


class Gemini(RealAgent):
    name = runtime = "gemini"
    package = "@google/gemini-cli"
    shell, read, edit = map(staticmethod, (shell, read, edit))

    def set_up(self):
        self.settings = self.configure(".gemini/settings.json", json.dumps(SETTINGS))
        self.sandbox.env.update(
            GEMINI_API_KEY="dummy", GOOGLE_GEMINI_BASE_URL=self.url, GEMINI_CLI_NO_RELAUNCH="true"
        )
        self.program = self.launcher("gemini", *self.node_script("gemini"))

    def arguments(self, prompt, session):
        return ["--yolo", "-p", prompt, *(["--resume", session] if session else [])]

    def serve(self, http, body):
        if ":streamGenerateContent" in http.path:
            super().serve(http, body)
        elif ":countTokens" in http.path:
            http.answer(200, {"totalTokens": 120})
        else:  # Side calls, such as for a session's title, take nothing from the script.
            http.answer(200, _response([{"text": "{}"}], finishReason="STOP"))

    def piece(self, text):
        return _response([{"text": text}])

    def events(self, answer):
        if isinstance(answer, str):
            said, last = answer[: len(answer) // 2], [{"text": answer[len(answer) // 2 :]}]
        else:
            tools = answer if isinstance(answer, list) else [answer]
            said = tools[0].say
            last = [{"functionCall": {"name": each.name, "args": each.args}} for each in tools]
        usage = {"promptTokenCount": 120, "candidatesTokenCount": 30, "totalTokenCount": 150}
        final = _response(last, finishReason="STOP") | {"usageMetadata": usage}
        return [self.piece(said), final] if said else [final]


def _response(parts, **candidate):
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "index": 0, **candidate}]}
