-- `:Apx NAME` for a command of the server's that needs no code here.

local server = require("apx.server")

local M = {}

--- The rest of the line, or else an answer, gives a field that the command requires.
local function send(command, arguments, text)
  server.send(command, arguments, function(failure, result)
    local missing = failure and type(failure.data) == "table" and failure.data.missing
    if missing then
      arguments[missing] = text
      return require("apx.prompts").input(arguments, missing, missing .. ": ", function()
        send(command, arguments)
      end)
    end
    server.or_report(server.say_report)(failure, result)
  end)
end

function M.run(name, text)
  local place, command = require("apx.project").current(), "apx." .. name
  local function if_known(client)
    if vim.list_contains(client.server_capabilities.executeCommandProvider.commands, command) then
      return send(command, { project = place }, text ~= "" and text or nil)
    end
    server.warn(("apx: there is no :Apx %s. :Apx alone lists what there is."):format(name))
  end
  require("apx.clients").with_client(place, server.or_report(if_known))
end

return M
