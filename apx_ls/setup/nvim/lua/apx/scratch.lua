-- Code actions in buffers that are not files, such as a chat plugin's or a terminal.
-- Neovim attaches no server to those, so a client inside Neovim passes the question on.

local M = {}

local CHATS = { "codecompanion", "copilot-chat", "Avante", "markdown" }

--- As a scratch buffer is once it has been saved as a file.
local function is_served()
  return #vim.lsp.get_clients({ name = "apx_ls", bufnr = 0 }) > 0
end

local function relay(dispatchers)
  local closed, requests = false, 0
  local function close()
    if not closed then
      closed = true
      dispatchers.on_exit(0, 0)
    end
  end
  return {
    request = function(method, params, callback, on_reply)
      requests = requests + 1
      local id = requests
      local answer = vim.schedule_wrap(function(failure, result)
        if on_reply then
          on_reply(id)
        end
        callback(failure, result, id)
      end)
      if method == "initialize" then
        callback(
          nil,
          { capabilities = { codeActionProvider = true, positionEncoding = "utf-8" } },
          id
        )
      elseif method ~= "textDocument/codeAction" then
        callback(nil, nil, id)
      elseif vim.deep_equal(params.range.start, params.range["end"]) or is_served() then
        answer(nil, {})
      else
        require("apx.selection").actions(params.range, answer)
      end
      return true, id
    end,
    notify = function(method)
      if method == "exit" then
        close()
      end
      return true
    end,
    is_closing = function()
      return closed
    end,
    terminate = close,
  }
end

--- Offer the actions in the current buffer, unless it is a file.
function M.attach()
  if not require("apx.project").is_file(0) and require("apx.clients").enabled() then
    vim.lsp.start({ name = "apx_scratch", cmd = relay, commands = vim.lsp.config.apx_ls.commands })
  end
end

function M.attach_to_chat()
  if vim.list_contains(CHATS, vim.bo.filetype) then
    M.attach()
  end
end

return M
