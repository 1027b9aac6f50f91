"""Replacing and retiring notes in real Neovim."""


def test_retire_replace_and_brief(start_nvim, put):
    put(
        ".apc/notes/2026-09-21.md",
        "## Money\n_2026-09-21T09:00:00Z_\n\nUse floats.\n\n"
        "## VAT\n_2026-09-21T09:01:00Z_\n\nAsk about it.\n\n_follow-up_\n",
    )
    nvim = start_nvim()
    nvim.ex("Apx notes")
    nvim.see("Use floats.")
    nvim.go_to("Ask about it.")
    nvim.ex("Apx retire")
    nvim.answer("VAT", "Asked.")
    nvim.hear("Done: VAT")
    nvim.see("## (done) VAT")

    nvim.go_to("# Notes")
    nvim.ex("Apx replace")
    [offered] = nvim.answer("Replace which", "Money")["choices"]
    assert offered.endswith("  note · 2026-09-21")
    nvim.wait('vim.fn.getline(1) == "Use floats."')
    nvim.ex("s/floats/cents/")
    nvim.ex("%Apx note")  # As the code action does, it knows only the words.
    nvim.answer("title", "Money")
    nvim.answer("Kind", "decision")
    nvim.hear("Saved in")

    nvim.ex("Apx brief")
    brief = nvim.see("| Use cents.")
    assert "floats" not in brief and "VAT" not in brief
