-- Taking what was forgotten off the screen, whichever process forgot it.

local M = {}

local function clear_quickfix_lists()
  for number = 1, vim.fn.getqflist({ nr = "$" }).nr do
    local list = vim.fn.getqflist({ nr = number, id = 0, title = 0 })
    if vim.startswith(list.title, ":Apx!") then
      vim.fn.setqflist({}, "r", { id = list.id, items = {}, title = ":Apx! (cleared by forget)" })
    end
  end
end

function M.on_forgot()
  clear_quickfix_lists()
  require("apx.authors").refresh_soon()
  if vim.bo.filetype == "apx" then
    require("apx.windows").end_selection() -- It would keep the view as it is.
  end
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_valid(buffer) and vim.b[buffer].apx_diff then
      vim.api.nvim_buf_delete(buffer, { force = true })
    end
    -- By name, since a view that only the quickfix list knows has no file type yet.
    local name = vim.api.nvim_buf_is_valid(buffer) and vim.api.nvim_buf_get_name(buffer) or ""
    if name:match("apx%-ls[/\\]views[/\\].*%.apx%.md$") then
      pcall(vim.api.nvim_win_close, vim.b[buffer].lsp_floating_preview, true)
      if vim.uv.fs_stat(name) then
        require("apx.following").refresh(buffer)
      else
        vim.api.nvim_buf_delete(buffer, { force = true })
      end
    end
  end
end

return M
