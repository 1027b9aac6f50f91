-- What other plugins call.

local M = {}

--- Log a turn, given as `apx.log` takes it. Failures are shown, unless there is a `callback`.
--- @param turn table
--- @param callback? fun(error: lsp.ResponseError?, result: { ids: string[], channel: string }?)
function M.log(turn, callback)
  M.command("apx.log", turn, callback)
end

--- Run any command of the server, in the current buffer's project unless `arguments` name one.
function M.command(name, arguments, callback)
  -- A chat plugin may call this from a job's callback, where most of the API is closed.
  if vim.in_fast_event() then
    return vim.schedule(function()
      M.command(name, arguments, callback)
    end)
  end
  local server = require("apx.server")
  server.send(name, arguments or {}, callback or server.or_report(function() end))
end

--- For a status line: what the current project's server is busy with, or "".
function M.status()
  return require("apx.server").activity(require("apx.project").current())
end

return M
