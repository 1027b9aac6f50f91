"""Real coding agents from their makers' packages, offline: only their model is scripted.

    with Copilot(sandbox) as agent:  # before starting the server or an editor
        agent.script(agent.shell("ls", say="Looking."), agent.edit("a.txt", "A", "B"), "Done.")
        agent.ask("Change it.")  # its own command line; or `apx-ls run --runtime` agent.runtime
        agent.requests[0]

CI has those in `PINNED`. Of them, Gemini, Copilot and OpenCode speak ACP themselves.
"""

import json
import os

import pytest

from support.gemini import Gemini
from support.real_agent import RealAgent
from support.scripted import Tool
from support.wires import ChatCompletions, Messages, Responses


class ClaudeCode(RealAgent, Messages):
    name = runtime = "claude-code"
    package = "@anthropic-ai/claude-code"
    adapter = "@agentclientprotocol/claude-agent-acp"

    def set_up(self):
        allowed = {"permissions": {"allow": ["Bash", "Read", "Edit", "Write"]}}
        self.settings = self.configure(".claude/settings.json", json.dumps(allowed))
        self.variables = {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1,
        }
        self.program = self.launcher("claude", self.native(f"{self.package}-*/claude"))

    def skip_first_run(self, *folders):
        """Answer what its terminal interface asks a new user."""
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {str(each): {"hasTrustDialogAccepted": True} for each in folders},
        }
        self.configure(".claude.json", json.dumps(state))

    def arguments(self, prompt, session):
        return ["-p", prompt, *(["--resume", session] if session else [])]

    def shell(self, command, say=""):
        return Tool("Bash", {"command": command}, say)

    def read(self, path, say=""):
        return Tool("Read", {"file_path": str(self.sandbox.project / path)}, say)

    def edit(self, path, old, new, say=""):
        path = str(self.sandbox.project / path)
        return Tool("Edit", {"file_path": path, "old_string": old, "new_string": new}, say)


class Codex(RealAgent, Responses):
    """With its default model, and so in code mode."""

    name = runtime = "codex"
    package = "@openai/codex"
    adapter = "@agentclientprotocol/codex-acp"

    def set_up(self):
        self.settings = self.configure(
            ".codex/config.toml",
            'model_provider = "local"\ncheck_for_update_on_startup = false\n'
            'sandbox_mode = "danger-full-access"\n\n[analytics]\nenabled = false\n\n'
            "[features]\nplugins = false\n\n"
            f'[model_providers.local]\nname = "local"\nbase_url = "{self.url}/v1"\n'
            'env_key = "SCRIPTED_KEY"\nwire_api = "responses"\n',
        )
        self.variables = {"SCRIPTED_KEY": "dummy"}
        self.program = self.launcher("codex", *self.node_script("codex"))

    def arguments(self, prompt, session):
        return ["exec", "--skip-git-repo-check", *(["resume", session] if session else []), prompt]

    def shell(self, command, say=""):
        script = f"text((await tools.exec_command({json.dumps({'cmd': command})})).output);"
        return Tool("exec", script, say)

    def read(self, path, say=""):
        return self.shell(f"cat {path}", say)

    def edit(self, path, old, new, say=""):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        return Tool("exec", f"text(await tools.apply_patch({json.dumps(patch)}));", say)


class Copilot(RealAgent, ChatCompletions):
    name, runtime = "copilot-cli", "copilot"
    package = "@github/copilot"

    def set_up(self):
        self.program = self.launcher(
            "copilot",
            self.native(f"{self.package}-*/copilot"),
            COPILOT_OFFLINE="true",
            COPILOT_AUTO_UPDATE="false",
            COPILOT_PROVIDER_BASE_URL=f"{self.url}/v1",
            COPILOT_PROVIDER_API_KEY="dummy",
            COPILOT_MODEL="coder",
        )

    def arguments(self, prompt, session):
        return ["--allow-all-tools", "-p", prompt, *([f"--resume={session}"] if session else [])]

    def shell(self, command, say=""):
        return Tool("bash", {"command": command, "description": "Run a command"}, say)

    def read(self, path, say=""):
        return Tool("view", {"path": str(self.sandbox.project / path)}, say)

    def edit(self, path, old, new, say=""):
        path = str(self.sandbox.project / path)
        return Tool("edit", {"path": path, "old_str": old, "new_str": new}, say)


class OpenCode(RealAgent, ChatCompletions):
    name = runtime = "opencode"
    package = "@opencode/cli"

    def set_up(self):
        provider = {
            "package": "@opencode/ai/providers/openai-compatible",
            "env": ["SCRIPTED_KEY"],
            "settings": {"baseURL": f"{self.url}/v1"},
            "models": {"coder": {}},
        }
        settings = {"model": "local/coder", "update": "disable", "providers": {"local": provider}}
        self.settings = self.configure(".config/opencode/opencode.json", json.dumps(settings))
        program = self.native(f"{self.package}-*/bin/opencode")
        self.program = self.launcher(
            "opencode", program, SCRIPTED_KEY="dummy", OPENCODE_DISABLE_MODELS_FETCH=1
        )

    def arguments(self, prompt, session):
        # Without --standalone a service outlives the test. An argument with a space gets quotes.
        return ["run", "--standalone", *(["-s", session] if session else []), *prompt.split()]

    def shell(self, command, say=""):
        return Tool("shell", {"command": command}, say)

    def read(self, path, say=""):
        return Tool("read", {"path": str(path)}, say)

    def edit(self, path, old, new, say=""):
        return Tool("edit", {"path": str(path), "oldString": old, "newString": new}, say)


class Qwen(RealAgent, ChatCompletions):
    name = runtime = "qwen"
    package = "@qwen-code/qwen-code"

    def set_up(self):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        self.settings = self.configure(".qwen/settings.json", json.dumps(settings))
        self.program = self.launcher(
            "qwen",
            *self.node_script("qwen"),
            OPENAI_BASE_URL=f"{self.url}/v1",
            OPENAI_API_KEY="dummy",
            OPENAI_MODEL="coder",
        )

    def arguments(self, prompt, session):
        return ["--yolo", "-p", prompt, *(["--resume", session] if session else [])]

    def shell(self, command, say=""):
        return Tool("run_shell_command", {"command": command, "is_background": False}, say)

    def read(self, path, say=""):
        return Tool("read_file", {"file_path": str(self.sandbox.project / path)}, say)

    def edit(self, path, old, new, say=""):
        path = str(self.sandbox.project / path)
        return Tool("edit", {"file_path": path, "old_string": old, "new_string": new}, say)


class Kilo(RealAgent, ChatCompletions):
    name = runtime = "kilo"
    package = "@kilocode/cli-linux-x64"

    def set_up(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.url}/v1", "apiKey": "dummy"},
            "models": {"coder": {}},
        }
        settings = {"model": "local/coder", "provider": {"local": provider}, "permission": "allow"}
        self.configure(".config/kilo/kilo.json", json.dumps(settings))
        off = (
            "AUTOUPDATE",
            "MODELS_FETCH",
            "DEFAULT_PLUGINS",
            "SESSION_INGEST",
            "LSP_DOWNLOAD",
            "PRESENCE",
            "SHARE",
        )
        self.variables = {f"KILO_DISABLE_{name}": 1 for name in off}
        program = self.native(f"{self.package}/bin/kilo")
        self.program = self.launcher("kilo", program, KILO_TELEMETRY_LEVEL="off")

    def arguments(self, prompt, session):
        return ["run", *(["--session", session] if session else []), *prompt.split()]

    def shell(self, command, say=""):
        return Tool("bash", {"command": command, "description": "Run a command"}, say)

    def read(self, path, say=""):
        return Tool("read", {"filePath": str(self.sandbox.project / path)}, say)

    def edit(self, path, old, new, say=""):
        path = str(self.sandbox.project / path)
        return Tool("edit", {"filePath": path, "oldString": old, "newString": new}, say)


class Continue(RealAgent, ChatCompletions):
    name = runtime = "continue"
    package = "@continuedev/cli"

    def set_up(self):
        model = {"name": "coder", "provider": "openai", "model": "coder", "apiKey": "dummy"}
        settings = {"name": "a", "version": "1", "models": [model | {"apiBase": f"{self.url}/v1"}]}
        self.settings = self.configure(".continue/config.yaml", json.dumps(settings))
        self.program = self.launcher(
            "cn",
            *self.node_script("cn"),
            CONTINUE_API_BASE=self.url,
            CONTINUE_CLI_ENABLE_TELEMETRY=0,
            CONTINUE_METRICS_ENABLED=0,
            SHELL="/bin/sh",
        )

    def arguments(self, prompt, session):
        return ["--config", self.settings, "--auto", *["--resume"] * bool(session), "-p", prompt]

    def shell(self, command, say=""):
        return Tool("Bash", {"command": command}, say)

    def read(self, path, say=""):
        return Tool("Read", {"filepath": str(self.sandbox.project / path)}, say)

    def edit(self, path, old, new, say=""):
        path = str(self.sandbox.project / path)
        return Tool("Edit", {"file_path": path, "old_string": old, "new_string": new}, say)


PINNED = [ClaudeCode, Codex, Copilot, Gemini, OpenCode]
ALL = [*PINNED, Qwen]
EVERY_ONE = os.environ.get("APX_LS_AGENTS") == "all"
"""Set by scripts/check-agents, which installs the others and the ACP adapters too."""


def each(agents):
    return pytest.mark.parametrize("kind", agents, ids=lambda kind: kind.name)
