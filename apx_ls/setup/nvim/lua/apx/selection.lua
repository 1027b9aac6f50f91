-- The text that a command's range stands for, and the server's actions on it.

local clients = require("apx.clients")
local project = require("apx.project")

local M = {}

local function range(first_line, first_column, last_line, last_column)
  return {
    start = { line = first_line - 1, character = first_column },
    ["end"] = { line = last_line - 1, character = last_column },
  }
end

--- The LSP range of an Ex command: the very characters, if it came from a `v` selection.
function M.range(given)
  if given.range == 0 then
    local line, column = unpack(vim.api.nvim_win_get_cursor(0))
    return range(line, column, line, column)
  end
  local first, last = vim.fn.getpos("'<"), vim.fn.getpos("'>")
  local line = vim.fn.getline(given.line2)
  if vim.fn.visualmode() ~= "v" or first[2] ~= given.line1 or last[2] ~= given.line2 then
    return range(given.line1, 0, given.line2, #line)
  end
  local character = vim.o.selection == "exclusive" and "" or vim.fn.matchstr(line, ".", last[3] - 1)
  return range(first[2], first[3] - 1, last[2], math.min(last[3] - 1 + #character, #line))
end

--- A range of the current buffer, as the `selection` of a question.
function M.quoted(selected)
  local from, to = selected.start, selected["end"]
  local lines = vim.api.nvim_buf_get_text(0, from.line, from.character, to.line, to.character, {})
  local is_source = project.is_file(0) and vim.bo.filetype ~= "apx"
  return {
    text = table.concat(lines, "\n"),
    path = is_source and vim.api.nvim_buf_get_name(0) or nil,
    line = is_source and from.line + 1 or nil,
  }
end

local opened = 0

--- Calls back with an error, or the code actions for a range of a buffer, or of the current one.
function M.actions(selected, callback, buffer)
  buffer = buffer or vim.api.nvim_get_current_buf()
  clients.with_client(project.current(), function(failure, client, root)
    if failure then
      return callback(failure)
    end
    local document = { uri = vim.uri_from_bufnr(buffer) }
    local is_lent = not client.attached_buffers[buffer]
    if is_lent then
      -- Unnamed buffers all have one URI, and chat plugins rename theirs: so lend the server a copy.
      opened = opened + 1
      local query = "?project=" .. vim.uri_encode(root, "rfc2396")
      document = { uri = "untitled:apx-" .. opened .. query }
      local text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
      local copy = { uri = document.uri, languageId = "markdown", version = 1, text = text }
      client:notify("textDocument/didOpen", { textDocument = copy })
    end
    local context =
      { diagnostics = {}, triggerKind = vim.lsp.protocol.CodeActionTriggerKind.Invoked }
    local params = { textDocument = document, range = selected, context = context }
    client:request("textDocument/codeAction", params, function(refusal, actions)
      if is_lent then
        client:notify("textDocument/didClose", { textDocument = document })
      end
      callback(refusal, actions or {})
    end, buffer)
  end)
end

return M
