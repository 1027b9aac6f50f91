from support.rows import files_holding
from support.sandbox import eventually

SECRET = "zqxjk-pasted-by-mistake"
EVERYTHING = """
local texts = { vim.inspect(vim.fn.getqflist({ items = 0, title = 0 })) }
for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
  table.insert(texts, vim.api.nvim_buf_get_name(buffer))
  vim.list_extend(texts, vim.api.nvim_buf_get_lines(buffer, 0, -1, true))
end
return table.concat(texts, "\\n")
"""


def test_a_selected_text_and_one_forgotten_in_a_terminal_leave_every_buffer(start_nvim, sandbox):
    sandbox.log({"prompt": f"Use {SECRET} here", "reply": "And hunter2-too."})
    nvim = start_nvim()
    nvim.ex("Apx! search zqxjk")
    nvim.see(SECRET)
    nvim.ex("Apx search zqxjk")
    nvim.see("# Search")
    nvim.ex("Apx tail follow=true")
    nvim.see("# Following")
    nvim.select(SECRET)
    nvim.keys(":Apx forget<CR>")
    nvim.answer(f"Forget “{SECRET}” (23 characters) in 1 message", "Forget")
    nvim.see("Use [forgotten] here")
    eventually(lambda: "zqxjk" not in nvim.lua(EVERYTHING))

    nvim.select("hunter2")
    sandbox.run("forget", "--text", "--yes", stdin="hunter2-too\n")
    nvim.see("And [forgotten].")
    assert files_holding(sandbox, "zqxjk") == files_holding(sandbox, "hunter2") == []


def test_another_conversations_buffer_stays(start_nvim, sandbox):
    sandbox.log({"session": "stays", "prompt": "Plan it"}, {"session": "goes", "prompt": SECRET})
    nvim = start_nvim()
    nvim.ex("Apx chat session=stays")
    nvim.see("Plan it")
    nvim.ex("tabnew")
    nvim.ex("Apx chat session=goes")
    nvim.see(SECRET)
    sandbox.run("forget", "--session", "goes", "--yes")
    eventually(lambda: "zqxjk" not in nvim.lua(EVERYTHING))
    eventually(lambda: "    Plan it" in nvim.lua(EVERYTHING))
