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

function M.refresh(buffer)
  local client = vim.lsp.get_clients({ name = "apx_ls", bufnr = buffer })[1]
  if not client then
    return
  end
  local tick = vim.b[buffer].changedtick
  local params = { textDocument = { uri = vim.uri_from_bufnr(buffer) } }
  client:request("apx/decorations", params, function(_, found)
    if not (found and vim.api.nvim_buf_is_loaded(buffer)) then
      return
    elseif vim.b[buffer].changedtick == tick then
      draw(buffer, found)
    else
      M.refresh(buffer)
    end
  end, buffer)
end

return M
