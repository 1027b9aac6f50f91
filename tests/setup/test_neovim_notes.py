"""Saving notes in real Neovim."""

from support.neovim import configure
from support.peers import program
from support.sandbox import eventually
from support.secrets import GITHUB_TOKEN
from support.terminal import Terminal


def test_tail_search_select_and_save_with_neovims_own_prompts(sandbox, plugin):
    sandbox.log({"prompt": "Floats?", "reply": "No. Keep money in cents. Round late."})
    configure(sandbox)
    with Terminal(sandbox, program("nvim"), columns=80, lines=24) as nvim:
        nvim.enter(":Apx tail")
        nvim.see("Floats?", "Round late.")
        nvim.enter(":Apx search")
        nvim.enter("cents")
        nvim.see("1 hit.", "Save as project note")
        nvim.enter("/Keep")
        nvim.type("vf.gra")
        nvim.see("1: Save as project note")
        nvim.enter("1")
        nvim.see("Note title: Keep money in cents")
        nvim.enter()
        nvim.see("2: decision")
        nvim.enter()
        assert "Press ENTER" not in nvim.see("Saved in .apc/notes/")
    assert "## Keep money in cents" in sandbox.notes_text()
    assert "\n\nKeep money in cents.\n\n" in sandbox.notes_text()


def test_a_secret_or_a_long_reply_leads_to_a_way_out(sandbox, start_nvim):
    sandbox.log(
        {"prompt": "Which token?", "reply": f"Deploy with {GITHUB_TOKEN} only."},
        {"prompt": "Tell all", "reply": "The gist.\n" + "and more " * 1000},
    )
    nvim = start_nvim()
    nvim.ex("Apx tail")
    nvim.see("The gist.")

    nvim.go_to("Deploy with")
    nvim.ex("Apx note kind=constraint Deploying")
    nvim.answer("line 1", "Save with secrets redacted")
    nvim.hear("Saved")
    assert "Deploy with" in sandbox.notes_text() and GITHUB_TOKEN not in sandbox.notes_text()

    nvim.ex("%Apx note")
    nvim.hear("spans several messages")

    nvim.go_to("The gist.")
    nvim.act("Edit, then save as project note")
    nvim.wait('vim.bo.buftype == "acwrite"')
    nvim.keys(":w<CR>")
    nvim.answer("title", "Gist")
    nvim.answer("Kind", "none")
    nvim.hear("8,000")
    nvim.keys("jdd:wq<CR>")
    nvim.answer("title", "Gist")
    nvim.answer("Kind", "none")
    nvim.wait('vim.bo.filetype == "apx"')
    assert "## Gist\n" in sandbox.notes_text() and "\nThe gist.\n" in sandbox.notes_text()
    assert "and more" not in sandbox.notes_text()
    assert sandbox.notes_text().count("_from assistant · ") == 1


def test_the_note_action_in_buffers_that_are_not_files(sandbox, start_nvim):
    nvim = start_nvim()
    new_chat = "vim.api.nvim_set_current_buf(vim.api.nvim_create_buf(false, true))\n"
    new_chat += "vim.fn.setline(1, ...) vim.bo.filetype = 'codecompanion'"
    for number, word in enumerate(("first", "second")):
        nvim.lua(new_chat, ["## Model", f"ö😋 so the {word} chat says: ça"])
        nvim.select(f"the {word} chat says: ç")
        nvim.act("Save as project note")
        nvim.answer("title", f"Chat {number}")
        nvim.answer("Kind", "none")
        eventually(lambda word=word: sandbox.notes_text().endswith(f"the {word} chat says: ç\n"))
        nvim.keys("<Esc>")
    nvim.answer("Chat 0", None)  # The two are alike, so one is offered in the other's place.

    nvim.ex("file renamed by its plugin")
    nvim.select("so the")
    nvim.keys(":Apx note Exact<CR>")
    eventually(lambda: sandbox.notes_text().endswith("\n\nso the\n"))

    before = sandbox.notes_text()
    nvim.ex("1Apx note")
    nvim.answer("title", None)
    nvim.ex("Apx note kind=finding By hand")
    nvim.keys("iTyped from nothing.<Esc>ZZ")
    eventually(lambda: "Typed from nothing." in sandbox.notes_text())
    assert sandbox.notes_text().removeprefix(before).strip().startswith("## By hand\n")
    assert nvim.roots() == [str(sandbox.project)]


def test_a_lesson_is_rewritten_as_a_note_and_leaves_the_list(sandbox, start_nvim):
    stopped = {"prompt": "Ship it", "reply": "Pushing", "status": "cancelled", "session": "a"}
    sandbox.log(stopped, {"prompt": "draft PR please", "reply": "Done", "session": "a"})
    nvim = start_nvim()
    nvim.ex("Apx lessons")
    nvim.see("1. draft PR please")
    nvim.select("draft PR")
    nvim.act("Draft a note")
    nvim.wait('vim.bo.buftype == "acwrite"')
    nvim.keys("ccOpen pull requests as drafts. Reviewers are paged otherwise.<Esc>:w<CR>")
    assert nvim.answer("title", "")["default"] == "Open pull requests as drafts"
    nvim.see("Corrections: none")
    assert "## Open pull requests as drafts\n" in sandbox.notes_text()
