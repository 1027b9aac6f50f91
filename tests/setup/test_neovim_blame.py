"""From a line to its prompt and its diff, in real Neovim."""

from support.story import ASKED, BEFORE, DISCOUNT, reformatted_and_moved

LABELS = """vim.iter(vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace("apx.authors"),
  0, -1, { details = true })):map(function(mark)
    return mark[4].virt_text and (mark[2] + 1) .. mark[4].virt_text[1][1]
  end):join("\\n")"""
SIDES = """vim.tbl_map(function(window)
  return table.concat(vim.fn.getbufline(vim.fn.winbufnr(window), 1, "$"), "\\n") .. "\\n"
end, vim.api.nvim_tabpage_list_wins(0))"""


def test_from_a_reformatted_and_moved_line_to_its_prompt_and_diff(sandbox, start_nvim):
    reformatted_and_moved(sandbox)
    nvim = start_nvim("offers.py")
    nvim.go_to("loyal")
    assert nvim.value(LABELS) == ""
    nvim.ex("Apx authors")
    nvim.hear("Agents wrote 4 of 5 lines")
    label = nvim.value(LABELS)
    assert label.startswith(f"4  {ASKED} · codex, ") and label.endswith(" ago")
    nvim.keys("gg")
    nvim.wait(f'{LABELS} == ""')
    nvim.keys("O# unsaved<Esc>5G")
    nvim.wait(f'vim.startswith({LABELS}, "5  {ASKED}")')

    nvim.keys("K")
    popup = nvim.wait("vim.b.lsp_floating_preview")
    hover = nvim.lua('return vim.fn.getbufline(vim.fn.winbufnr(...), 1, "$")', popup)
    assert ASKED in hover and "Five percent keeps the margin." in hover

    nvim.act("Why is this line here?")
    assert ASKED in nvim.see("# Why")
    nvim.go_to(", step 1")
    nvim.act("Show this edit's diff")
    nvim.wait("vim.wo.diff")
    assert nvim.value(SIDES) == [BEFORE, BEFORE + DISCOUNT]
    nvim.keys("q")
    nvim.see("# Why")
    nvim.keys("q")

    nvim.see("# Offers")
    nvim.ex("Apx diff")
    nvim.wait("vim.wo.diff")
    nvim.keys("q")
    nvim.see("# Offers")
    nvim.ex("Apx! authors")
    nvim.wait(f'vim.startswith({LABELS}, "3  {ASKED}")')
    nvim.ex("Apx! authors")
    assert nvim.value(LABELS) == ""
    nvim.ex("Apx commit HEAD~2")
    assert ASKED in nvim.see("Agents wrote 1 of 1 added line (100%)")
