-- Turning lenses on in the buffers where the server has some.

local M = {}

function M.refresh(client, buffer)
  local params = { textDocument = { uri = vim.uri_from_bufnr(buffer) } }
  client:request("textDocument/codeLens", params, function(failure, lenses, context)
    if failure or not vim.api.nvim_buf_is_loaded(buffer) then
      return
    elseif not vim.lsp.codelens.enable then
      vim.lsp.codelens.on_codelens(nil, lenses or {}, context) -- Neovim 0.11
    elseif next(lenses or {}) and not vim.b[buffer].apx_lenses then
      -- Only once, so that the user can turn them off. Neovim keeps them current from here on.
      vim.b[buffer].apx_lenses = true
      vim.lsp.codelens.enable(true, { bufnr = buffer })
    end
  end, buffer)
end

function M.refresh_buffer(buffer)
  for _, client in ipairs(vim.lsp.get_clients({ name = "apx_ls", bufnr = buffer })) do
    if not vim.b[buffer].apx_lenses then
      M.refresh(client, buffer)
    end
  end
end

--- A file may just have gained history or a note.
function M.on_log_changed(_, _, context)
  require("apx.authors").refresh_soon()
  for buffer in pairs(vim.lsp.get_client_by_id(context.client_id).attached_buffers) do
    if vim.bo[buffer].filetype ~= "apx" then
      M.refresh_buffer(buffer)
    end
  end
end

return M
