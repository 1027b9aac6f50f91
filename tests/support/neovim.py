"""Real Neovim, headless, with the plugin installed as a user installs it."""

import contextlib
import json
import subprocess
import tempfile
from pathlib import Path

from support import peers
from support.sandbox import eventually

ENABLE = 'vim.lsp.enable("apx_ls")\n'

# Stands where a picker plugin would: each question stays open until the test answers it.
PICKER = """
_G.said, _G.questions = {}, {}
vim.notify = function(text) table.insert(said, text) end
vim.ui.input = function(options, reply)
  table.insert(questions, { prompt = options.prompt, default = options.default, reply = reply })
end
vim.ui.select = function(items, options, reply)
  local labels = vim.tbl_map(options.format_item or tostring, items)
  table.insert(questions, { prompt = options.prompt, choices = labels, reply = function(label)
    local without_details = vim.tbl_map(function(each) return vim.split(each, "  ")[1] end, labels)
    local at = vim.fn.index(without_details, label) + 1
    assert(at > 0 or not label, vim.inspect(labels))
    reply(items[at], at > 0 and at or nil)
  end })
end
"""


def configure(sandbox, init=ENABLE):
    path = sandbox.home / ".config" / "nvim" / "init.lua"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(init, encoding="utf-8")
    return path


class Neovim:
    def __init__(self, sandbox, *arguments, init=ENABLE, cwd=None):
        configure(sandbox, PICKER + init)
        self._folder = tempfile.TemporaryDirectory()  # A socket's path must be short.
        socket = Path(self._folder.name, "s")
        self._env = sandbox.env
        self._remote = [peers.program("nvim"), "--clean", "--server", str(socket)]
        self._process = subprocess.Popen(
            [peers.program("nvim"), "--headless", "--listen", socket, *arguments],
            cwd=cwd or sandbox.project,
            env=sandbox.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        eventually(socket.exists)
        self.wait("vim.v.vim_did_enter == 1")

    def lua(self, code, *arguments):
        """Run a chunk, whose `...` are the arguments, and return what it returns."""
        call = "vim.json.encode({ loadstring(_A[1])(unpack(_A, 2)) })"
        given = json.dumps([code, *arguments]).replace("'", "''")
        returned = self._ask("--remote-expr", f"luaeval('{call}', json_decode('{given}'))")
        return next(iter(json.loads(returned)), None)

    def value(self, expression):
        return self.lua(f"return {expression}")

    def wait(self, expression):
        return self._eventually(lambda: self.value(expression), expression)

    def keys(self, keys):
        self._ask("--remote-send", keys)

    def ex(self, command):
        self.lua("vim.cmd(...)", command)

    def text(self):
        return self.value('table.concat(vim.fn.getline(1, "$"), "\\n")')

    def see(self, wanted):
        """Wait until the current buffer has the text, and return all of it."""
        return self._eventually(lambda: wanted in (text := self.text()) and text, wanted)

    def hear(self, wanted):
        """Wait for a notification with the text, and return it."""
        return self._eventually(lambda: [t for t in self.value("said") if wanted in t], wanted)[-1]

    def go_to(self, text):
        assert self.lua("return vim.fn.search([[\\V]] .. ..., 'cw')", text), self.text()

    def select(self, text):
        """Select some text of one line, character by character."""
        self.go_to(text)
        self.keys("v" + "l" * (len(text) - 1))

    def act(self, title):
        """Choose a code action, and return the titles on offer."""
        self.wait("#vim.lsp.get_clients({ bufnr = 0 }) > 0")
        self.keys("gra")
        return self.answer("Code actions", title)["choices"]

    def answer(self, prompt, reply):
        """Answer the next question, or dismiss it with None, and return the question."""
        self.wait("#questions > 0")
        question = self.lua(
            "local q, reply = table.remove(questions, 1), ...\n"
            "q.reply(reply ~= vim.NIL and reply or nil)\n"
            "return { prompt = q.prompt, default = q.default, choices = q.choices }",
            reply,
        )
        assert prompt in question["prompt"]
        return question

    def roots(self):
        (folders,) = self.value(
            "vim.tbl_map(function(client) return client.workspace_folders or {} end, "
            'vim.lsp.get_clients({ name = "apx_ls", _uninitialized = true }))'
        )
        return sorted(folder["name"] for folder in folders)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            assert failure or not self.value("vim.v.errmsg"), self._state()
        finally:
            self._process.terminate()
            self._process.wait(30)
            self._folder.cleanup()

    def _eventually(self, check, wanted):
        with contextlib.suppress(AssertionError):
            return eventually(check)
        raise AssertionError(f"waited in vain for {wanted}\n{self._state()}")

    def _state(self):
        messages = self.value('vim.fn.execute("messages")')
        return f"{self.text()}\n{self.value('vim.inspect({ said, questions })')}\n{messages}"

    def _ask(self, *arguments):
        command = [*self._remote, *arguments]
        done = subprocess.run(
            command, env=self._env, input="", capture_output=True, encoding="utf-8", timeout=60
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout


def main_job(sandbox, nvim):
    """Log a turn, tail, search, select part of the reply, and save it as a note."""
    kept = "round once, in the öre 😋"
    turn = {"prompt": "Where do we round?", "reply": f"Größe 😋: we {kept}, and nowhere else."}
    nvim.lua('require("apx").log(...)', turn)
    nvim.ex("Apx tail")
    nvim.see("nowhere else")
    nvim.ex('Apx search "round once"')
    assert "1 hit." in nvim.see("# Search")
    nvim.select(kept)
    nvim.act("Save as project note")
    assert "round once" in nvim.answer("title", "Rounding")["default"].lower()
    nvim.answer("Kind", "decision")
    nvim.hear("Saved in .apc/notes/")
    heading, _time, blank, body, _, source = sandbox.notes_text().strip().split("\n")[-6:]
    assert (heading, blank, body) == ("## Rounding", "", kept)
    assert "decision" in source.lower()
    assert sandbox.json("messages", "search", "nowhere else")[0]["id"] in source
