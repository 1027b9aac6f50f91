-- Where views open: beside the code, in one window that they share.

local M = {}

local function is_view(window)
  return vim.bo[vim.api.nvim_win_get_buf(window)].filetype == "apx"
end

local function is_empty(window)
  local buffer = vim.api.nvim_win_get_buf(window)
  return vim.api.nvim_buf_get_name(buffer) == ""
    and vim.bo[buffer].buftype == ""
    and not vim.bo[buffer].modified
end

local function is_code(window)
  return vim.bo[vim.api.nvim_win_get_buf(window)].buftype == ""
end

local function find_window(accept)
  local windows = { vim.api.nvim_get_current_win(), unpack(vim.api.nvim_tabpage_list_wins(0)) }
  return vim.iter(windows):find(function(window)
    return vim.fn.win_gettype(window) == "" and not vim.wo[window].winfixbuf and accept(window)
  end)
end

function M.end_selection()
  if vim.fn.mode():match("^[vV\22]") then
    vim.cmd.normal({ "\27", bang = true })
  end
end

--- Open a view or a file, at a 0-based line and column.
function M.show(uri, line, column)
  local window
  if uri:match("%.apx%.md$") then
    window = find_window(is_view) or find_window(is_empty)
  else
    window = find_window(is_code)
  end
  M.end_selection()
  if window then
    vim.api.nvim_set_current_win(window)
  else
    vim.cmd(vim.o.columns >= 160 and "botright vsplit" or "botright split")
  end
  vim.cmd("normal! m'")
  local buffer = vim.uri_to_bufnr(uri)
  vim.bo[buffer].buflisted = not uri:match("%.apx%.md$")
  vim.api.nvim_win_set_buf(0, buffer)
  if vim.bo[buffer].filetype == "apx" then
    require("apx.following").refresh(buffer)
  end
  if line and line >= vim.api.nvim_buf_line_count(buffer) then
    require("apx.following").to_end(0)
  elseif line then
    vim.api.nvim_win_set_cursor(0, { line + 1, column or 0 })
    vim.cmd("normal! zvzz")
  end
end

function M.on_show_document(failure, params, context)
  if params.external then
    return vim.lsp.handlers["window/showDocument"](failure, params, context)
  end
  local start = params.selection and params.selection.start or {}
  M.show(params.uri, start.line, start.character)
  return { success = true }
end

--- Close the current view, and stop following it.
function M.close()
  local buffer = vim.api.nvim_get_current_buf()
  if not pcall(vim.cmd.close) then
    vim.cmd.enew()
  end
  if #vim.fn.win_findbuf(buffer) == 0 then
    vim.api.nvim_buf_delete(buffer, {})
  end
end

--- Close the views whose files are gone, as those of a forgotten message are.
function M.close_deleted()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local is_gone = not vim.uv.fs_stat(vim.api.nvim_buf_get_name(buffer))
    local comes_back = require("apx.following").is_live(buffer)
    if vim.bo[buffer].filetype == "apx" and is_gone and not comes_back then
      vim.api.nvim_buf_delete(buffer, {})
    end
  end
end

return M
