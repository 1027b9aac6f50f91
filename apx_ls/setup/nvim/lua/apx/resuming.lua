-- Picking a conversation up again, in a terminal.

local server = require("apx.server")

local M = {}

local function open_terminal(result)
  -- A list is run without a shell.
  local command = { result.program, unpack(result.command, 2) }
  vim.cmd.tabnew()
  vim.fn.jobstart(command, { term = true, cwd = result.folder, env = { PWD = result.folder } })
  vim.cmd.startinsert()
end

function M.resume(arguments)
  server.run("apx.resume", arguments, function(result)
    local is_runnable = result.command ~= vim.NIL
    if not is_runnable and not (arguments.choose or arguments.runtime) then
      return M.resume(vim.tbl_extend("force", arguments, { choose = true }))
    elseif not is_runnable then
      return server.warn("apx: " .. result.report[1])
    elseif result.program == vim.NIL then
      local missing = "apx: `%s` is not on PATH. Install it, or pick another with :Apx! resume."
      return server.warn(missing:format(result.command[1]))
    end
    open_terminal(result)
    if result.brief ~= vim.NIL then
      server.say(result.report[1])
    end
  end)
end

return M
