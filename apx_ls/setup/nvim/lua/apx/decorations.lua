-- Concealing a view's markup and setting its turns off, where the server says.

local M = {}

local namespace = vim.api.nvim_create_namespace("apx.decorations")

local function draw(buffer, found)
  local function mark(line, column, options)
    options.strict = false
    vim.api.nvim_buf_set_extmark(buffer, namespace, line, column, options)
  end
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for _, range in ipairs(found.hidden) do
    mark(range[1], range[2], { end_col = range[4], conceal = "" })
  end
  for kind, group in pairs({ speaker = "apxSpeakerLine", yours = "apxYourTurn" }) do
    for _, range in ipairs(found[kind]) do
      -- Not `line_hl_group`, which would cover a selection and a search's matches.
      mark(range[1], 0, { end_row = range[3] + 1, hl_group = group, hl_eol = true, priority = 1 })
    end
  end
end

--- Ask again whenever the server has been told of new text.
function M.watch(buffer)
  vim.api.nvim_create_autocmd({ "LspAttach", "LspNotify" }, {
    group = vim.api.nvim_create_augroup("apx.decorations." .. buffer, {}),
    callback = function(event)
      if not vim.api.nvim_buf_is_loaded(buffer) then
        return true
      end
      local client, uri = vim.lsp.get_client_by_id(event.data.client_id), vim.uri_from_bufnr(buffer)
      local is_ours = event.event == "LspAttach" and event.buf == buffer
        or event.data.method == "textDocument/didChange" and event.data.params.textDocument.uri == uri
      if is_ours and client and client.name == "apx_ls" then
        local tick = vim.b[buffer].changedtick
        client:request("apx/decorations", { textDocument = { uri = uri } }, function(_, found)
          if found and vim.api.nvim_buf_is_loaded(buffer) and vim.b[buffer].changedtick == tick then
            draw(buffer, found)
          end
        end, buffer)
      end
    end,
  })
end

return M
