"""Tail, search and views in real Neovim."""

import json
import os
import signal
import subprocess
from pathlib import Path

from support.neovim import ENABLE, configure, main_job
from support.peers import program
from support.sandbox import eventually
from support.terminal import Terminal

FAILED_RUN = {"tool": "Bash", "args": {"command": "pytest -q"}, "result": {"exit_code": 1}}


def test_the_main_job_on_the_apx_fixture(sandbox, start_nvim):
    sandbox.load_apx_fixture()
    earlier_notes = sandbox.notes_text()
    nvim = start_nvim()
    main_job(sandbox, nvim)
    assert sandbox.notes_text().startswith(earlier_notes)

    nvim.ex("Apx search 购物车 Second agent:reviewer")
    nvim.see("# Search `购物车")
    nvim.go_to("    Fixed the overflow")
    nvim.keys("<CR>")
    nvim.wait('not vim.fn.getline(1):find("Search")')
    assert "Check the rendering issue." in nvim.text()
    assert "购物车" in nvim.value('vim.fn.getline(".")')
    nvim.keys("<C-o>")
    nvim.see("# Search `购物车")

    nvim.ex("Apx! search Badge fixed")
    nvim.wait('vim.bo.buftype == "quickfix"')
    reply, prompt = nvim.text().split("\n")
    assert reply.startswith("Badge fixed: 3 artículos. ") and prompt.startswith("Check the cart")
    nvim.ex("clast")
    assert nvim.value('vim.fn.getline("."):sub(vim.fn.col("."))').startswith("badge. [say:")

    nvim.ex("Apx! notes Rounding")
    nvim.wait('vim.fn.getqflist({ title = 1 }).title:find("Rounding")')
    nvim.ex("cfirst")
    assert nvim.value('vim.fn.getline(".")') == "## Rounding"
    assert nvim.roots() == [str(sandbox.project)]

    def completions(line):
        return nvim.lua('return vim.fn.getcompletion(..., "cmdline")', line)

    assert completions("Apx se") == ["search", "send", "sessions", "settings"]
    assert completions("Apx tail tele") == ["telegram"]
    assert completions("Apx! search cart is:") == [
        "is:correction",
        "is:cancelled",
        "is:failed",
        "is:unbacked",
    ]
    assert completions("'<,'>Apx note kind=f") == ["kind=finding", "kind=follow-up"]
    assert completions("Apx send from=rev") == ["from=reviewer"]


def test_following_never_moves_the_text_under_its_reader(sandbox, plugin):
    sandbox.log(*({"prompt": f"Question {n}", "reply": f"Answer {n}."} for n in range(12)))
    configure(sandbox)
    with Terminal(sandbox, program("nvim")) as nvim:
        nvim.enter(":Apx tail")
        nvim.see("Answer 11.")
        sandbox.log({"prompt": "Test it", "reply": "It is red.", "trace": [FAILED_RUN] * 2})
        nvim.see("It is red.", "2 actions, 2 failed")

        nvim.enter("?Answer 5")
        reading = nvim.see("Answer 4.", "Answer 6.", "Save as project note").split("\n")[1:-3]
        earlier = {"prompt": "Captured late", "reply": "Above.", "ts": "2020-01-01T00:00:00Z"}
        sandbox.log(earlier, {"prompt": "While scrolled up", "reply": "Fine."})
        nvim.enter(":lua vim.wait(30000, function() return vim.fn.search('scrolled', 'n') > 0 end)")
        nvim.enter(":echo getline(5)")
        assert nvim.see("    Captured late", "Paused").split("\n")[1:-3] == reading

        nvim.type("G")
        screen = nvim.see("While scrolled up", "2 actions, 2 failed")
        assert "pytest -q" not in screen
        nvim.enter("?2 actions")
        nvim.enter("zc")
        nvim.see("✗ Bash pytest -q")
        nvim.type("jK")
        nvim.see("Exit 1")
        assert "Press ENTER" not in nvim.screen()


def test_a_selection_holds_the_view_until_it_ends(sandbox, start_nvim):
    nvim = start_nvim()
    nvim.ex("Apx tail")
    nvim.see("Nothing is logged")
    sandbox.log({"prompt": "First", "reply": "One.\nvim: set filetype=sh :"})
    before = nvim.see("One.")
    nvim.keys("V")
    sandbox.log({"prompt": "Second", "reply": "Two."})
    nvim.wait('vim.list_contains(vim.fn.readfile(vim.fn.expand("%")), "    Two.")')
    nvim.lua('require("apx.server").run_now("apx.channels", {}, 30000)')
    assert (nvim.text(), nvim.value("vim.fn.mode()")) == (before, "V")
    nvim.keys("<Esc>")
    nvim.see("Two.")
    assert nvim.value('vim.fn.line(".") == vim.fn.line("$")')
    assert not nvim.value("vim.bo.modifiable or vim.bo.modified")

    nvim.ex("Apx search One")
    nvim.see("# Search")
    nvim.ex("Apx tail limit=3 follow=false until=2999-01-01")
    nvim.see("# Latest")
    assert nvim.value("{ vim.bo.filetype, vim.bo.modeline, #vim.fn.tabpagebuflist() }") == [
        "apx",
        False,
        1,
    ]


def test_one_server_decides_each_project_and_comes_back_after_a_crash(sandbox, start_nvim):
    other, stray = sandbox.folder / "other $HOME", sandbox.folder / "stray.md"
    (other / ".git").mkdir(parents=True)
    sandbox.log({"prompt": "Asked in the other project"}, cwd=other)
    (sandbox.project / "forged.apx.md").write_text("# Forged\n")
    (sandbox.project / ".project").write_text(str(other))
    # A marker above a repository does not make the repository part of its project.
    (outer := sandbox.folder / "outer" / ".apc").mkdir(parents=True)
    (outer / "project.json").write_text("{}")
    (nested := outer.parent / "api" / ".git").mkdir(parents=True)
    nvim = start_nvim(init=ENABLE + 'vim.lsp.config("apx_ls", {init_options = {verbose = true}})')
    nvim.wait('#vim.lsp.get_clients({ name = "apx_ls" }) == 1')
    for file in (stray, sandbox.project / "forged.apx.md", sandbox.project / "src" / "a.py"):
        nvim.lua("vim.cmd.edit(vim.fn.fnameescape(...))", str(file))
    nvim.wait("#vim.lsp.get_clients({ bufnr = 0 }) == 1")
    assert nvim.roots() == [str(sandbox.project)]
    assert nvim.lua("return vim.lsp.get_clients({ bufnr = vim.fn.bufnr(...) })", str(stray)) == []

    nvim.lua("vim.cmd.edit(vim.fn.fnameescape(...))", str(other / "b.py"))
    nvim.ex("Apx tail")
    nvim.see("Asked in the other project")
    nvim.ex("Apx sessions")
    nvim.see("# Conversations · other")
    assert nvim.roots() == [str(sandbox.project), str(other)]
    nvim.lua("vim.cmd.edit(vim.fn.fnameescape(...))", str(nested.parent / "c.py"))
    nvim.wait("#vim.lsp.get_clients({ bufnr = 0 }) == 1")
    assert nvim.roots() == [str(sandbox.project), str(other), str(nested.parent)]

    nvim.ex("enew | setlocal buftype=nofile | call setline(1, 'Words from a chat')")
    nvim.select("Words")
    nvim.act("Save as project note")
    nvim.answer("title", "Chat")
    nvim.answer("Kind", "none")
    nvim.hear("Saved in")
    assert "\nWords\n" in sandbox.notes_text()
    nvim.keys("<Esc>")
    nvim.lua("vim.cmd.edit(vim.fn.fnameescape(...))", str(other / "b.py"))
    logged = Path(nvim.value("vim.lsp.log.get_filename()"))
    eventually(lambda: "ran command=apx.sessions" in logged.read_text("utf-8"))
    assert "Asked in" not in logged.read_text("utf-8")

    for server in nvim.value("vim.api.nvim_get_proc_children(vim.fn.getpid())"):
        os.kill(server, signal.SIGKILL)
    nvim.hear("quit with")
    nvim.wait('#vim.lsp.get_clients({ name = "apx_ls" }) == 0')
    nvim.ex("Apx search asked")
    nvim.see("1 hit.")


def test_upkeep_commands_and_mistakes(sandbox, start_nvim):
    sandbox.log({"prompt": "Keep this", "reply": "Regrettable.", "trace": [FAILED_RUN]})
    nvim = start_nvim()
    for line, complaint in {
        "tial": "there is no :Apx tial",
        "tail since=soon": "is no date",
        "fileHistory ../outside": "must be a file inside",  # Has no code in the plugin.
        "tail limit=many": "limit",
        "doctor now": "does not take `now`",
        "blame": "Open a file first",
        "reply": "Nothing to reply to",
        "capture": "Captured 0 new turns.",
    }.items():
        nvim.ex(f"Apx {line}")
        nvim.hear(complaint)

    nvim.ex("Apx export format=json out.json")
    [offered] = nvim.answer("Export which", "Keep this")["choices"]
    assert f"  assistant · {sandbox.tail()[0]['ts'][:10]}" in offered
    nvim.hear("Exported to")
    assert "Regrettable." in json.dumps(json.loads((sandbox.project / "out.json").read_bytes()))

    nvim.ex("Apx tail follow=false")
    nvim.see("Regrettable.")
    nvim.ex("Apx actions")
    nvim.see("Exit 1")
    nvim.keys("<C-o>")
    nvim.see("Regrettable.")
    nvim.ex("Apx forget")
    nvim.answer("cannot be undone", "Forget")
    nvim.hear("Forgot 1 message")
    eventually(lambda: "Regrettable" not in nvim.text() + json.dumps(sandbox.rows()))

    nvim.ex("Apx init")
    nvim.answer("AGENTS.md", "Yes")
    nvim.hear("Added a line")
    assert ".apc/notes" in (sandbox.project / "AGENTS.md").read_text()
    nvim.ex("Apx link")
    nvim.hear(str(sandbox.project))
    nvim.ex("Apx doctor")
    nvim.see(str(sandbox.project))
    nvim.ex("checkhealth apx")
    health = nvim.see("The server answers")
    assert str(sandbox.project) in health
    assert "ERROR" not in health and "WARNING" not in health

    for name in nvim.value('vim.fn.getcompletion("Apx ", "cmdline")'):
        nvim.ex(f"help :Apx-{name}")
        assert nvim.value('vim.fn.getline(".")').strip() == f"*:Apx-{name}*"


def test_a_turn_logged_as_neovim_quits_is_kept(sandbox, plugin):
    log = "lua require('apx').log({ key = 'k', prompt = 'Bye?' })"
    log += " require('apx').log({ key = 'k', reply = 'Bye.', trace = {} })"
    command = [program("nvim"), "--headless", "-c", log, "-c", "qa"]
    subprocess.run(command, cwd=sandbox.project, env=sandbox.env, check=True, timeout=60)
    assert [(m["body"], m["trace"]) for m in sandbox.tail()] == [("Bye?", None), ("Bye.", [])]


def test_a_missing_server_is_explained(start_nvim):
    nvim = start_nvim(init='vim.lsp.config("apx_ls", { cmd = { "no-such-server" } })')
    nvim.ex("Apx tail")
    nvim.hear("cannot run no-such-server. Install apx-ls")
    nvim.ex("checkhealth apx")
    assert 'vim.lsp.enable("apx_ls")' in nvim.see("cannot run no-such-server")
