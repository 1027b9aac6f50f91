-- A view: read-only, wrapped, with its actions folded.

local buffer = vim.api.nvim_get_current_buf()

-- Neovim does not reload such a buffer by itself, which would end following and move the reader.
vim.bo.buftype = "nowrite"
vim.bo.bufhidden = "hide"
vim.bo.buflisted = false
vim.bo.modifiable = false
vim.bo.undolevels = -1

local kind = require("apx.view").kind(buffer)
local grows = kind == "live" or kind == "chat"
local state = "%{v:lua.require'apx.following'.state()}"

-- The user's own status line, with the view's title where the path of its file would be.
local title = "%{v:lua.require'apx.view'.name()}" .. (kind == "chat" and " " .. state or "")
local usual = vim.go.statusline ~= "" and vim.go.statusline or "%<%f %=%-14.(%l,%c%V%) %P"
local named = (usual .. "%{}"):gsub("(.-)(%%%b{})", function(items, expression)
  return items:gsub("%%(.)", { f = title, F = title, t = title, m = "" }) .. expression
end)
if not vim.startswith(usual, "%!") then
  vim.wo[0][0].statusline = named:sub(1, -#"%{}" - 1)
end
if kind == "live" then
  vim.wo[0][0].winbar = state
end

for name, value in pairs({
  wrap = kind ~= "sessions" and kind ~= "digest",
  linebreak = true,
  breakindent = true,
  smoothscroll = true,
  list = false,
  spell = false,
  conceallevel = 2,
  concealcursor = "nvc",
  foldmethod = "expr",
  foldexpr = grows and "v:lua.require'apx.folds'.level(v:lnum)" or "v:lua.vim.lsp.foldexpr()",
  foldtext = "",
  foldlevel = (kind == "actions" or kind == "search") and 2 or 1,
  foldenable = true,
}) do
  vim.wo[0][0][name] = value
end

vim.opt_local.fillchars:append({ fold = " " })

local function map(keys, description, action)
  vim.keymap.set("n", keys, action, { buffer = buffer, desc = description })
end

local function to_heading(flags)
  return function()
    for _ = 1, vim.v.count1 do
      vim.fn.search("^## ", flags)
    end
  end
end

map("<CR>", "Open what is under the cursor", require("apx.view").enter)
map("q", "Close the view", require("apx.windows").close)
map("]]", "Next message", to_heading("sW"))
map("[[", "Previous message", to_heading("bsW"))

require("apx.clients").attach(buffer)
require("apx.following").watch(buffer)
