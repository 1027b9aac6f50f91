-- Telling the user something without making them press Enter.

local M = {}

local SECONDS = 12
local shown

--- A notification plugin replaces `vim.notify`, and never stops the editor.
local function would_block(text)
  local is_builtin = debug.getinfo(vim.notify, "S").source:match("vim[/\\]_.*editor")
  return is_builtin
    and #vim.api.nvim_list_uis() > 0
    and (text:find("\n") or vim.fn.strdisplaywidth(text) > vim.v.echospace)
end

local function close(window)
  if window and vim.api.nvim_win_is_valid(window) then
    pcall(vim.api.nvim_win_close, window, true) -- Refused while the command-line window is open.
  end
end

--- What is too long for the command line floats above it for a while.
function M.show(text, level)
  if not would_block(text) then
    vim.cmd.redraw() -- Else a prompt's last lines would leave this waiting for Enter.
    return vim.notify(text, level or vim.log.levels.INFO, { title = "apx" })
  end
  close(shown)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].bufhidden = "wipe"
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(text, "\n"))
  local window = vim.api.nvim_open_win(buffer, false, {
    relative = "editor",
    anchor = "SE",
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = math.max(math.min(72, vim.o.columns - 2), 1),
    height = 1,
    style = "minimal",
    border = "rounded",
    title = " apx ",
    focusable = false,
    noautocmd = true,
  })
  vim.wo[window].wrap, vim.wo[window].linebreak = true, true
  vim.api.nvim_win_set_height(window, vim.api.nvim_win_text_height(window, {}).all)
  shown = window
  vim.cmd.redraw()
  vim.defer_fn(function()
    close(window)
  end, SECONDS * 1000)
end

function M.on_show_message(_, params)
  M.show(params.message, params.type <= 2 and vim.log.levels.WARN or nil)
end

function M.captured(turns)
  return ("Captured %d new turn%s."):format(turns, turns == 1 and "" or "s")
end

return M
