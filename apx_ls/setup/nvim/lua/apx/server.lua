-- Running the server's commands, and telling the user how they went.

local clients = require("apx.clients")
local project = require("apx.project")

local M = {}

local CANCELLED = vim.lsp.protocol.ErrorCodes.ServerCancelled
local TURNS = { "apx.exec", "apx.run", "apx.send", "apx.compact" }

local unsent, pending, statuses = 0, {}, {}

function M.say(text, level)
  require("apx.notices").show(text, level)
end

function M.warn(text)
  M.say(text, vim.log.levels.WARN)
end

--- A callback that shows an error, and gives a result to `on_result`.
function M.or_report(on_result)
  return function(failure, result)
    if not failure then
      on_result(result)
    elseif failure.code ~= CANCELLED then
      -- Not ERROR, which Neovim raises as an exception inside a command.
      M.warn("apx: " .. failure.message)
    end
  end
end

local function dispatch(client, request)
  local function finish(failure, result)
    if pending[request] then
      pending[request] = nil
      request.callback(failure, result)
    end
  end
  pending[request] = { client = client, finish = finish }
  local sent, id = client:request("workspace/executeCommand", request.params, finish)
  request.id = id
  if not sent then
    finish({ message = "the server stopped. See :checkhealth apx." })
  end
end

--- Run a command. `callback(error, result)` is called once, even if the server dies.
function M.send(name, arguments, callback)
  unsent = unsent + 1
  clients.with_client(arguments.project or project.current(), function(failure, client, root)
    unsent = unsent - 1
    if failure then
      return callback(failure)
    end
    local given = vim.tbl_extend("force", arguments, { project = root })
    local params = { command = name, arguments = { given } }
    dispatch(client, { params = params, root = root, callback = callback })
  end)
end

--- A view shows its own report.
function M.say_report(result)
  if result.report and not result.uri then
    M.say(table.concat(result.report, "\n"))
  end
end

--- Run a command, show its error, and give its result to `on_result`, or else say its report.
function M.run(name, arguments, on_result)
  M.send(name, arguments, M.or_report(on_result or M.say_report))
end

--- The filters that the server knows: `arguments` for commands, and `terms` for a query.
function M.filters(callback)
  clients.with_client(project.current(), function(failure, client)
    if failure then
      return callback(failure)
    end
    client:request("apx/filters", vim.empty_dict(), callback)
  end)
end

--- Wait for a request, for completion and health checks. Returns the result, or nil and why.
function M.wait(request, milliseconds)
  local answer
  request(function(failure, result)
    answer = { failure = failure, result = result }
  end)
  vim.wait(milliseconds, function()
    return answer ~= nil
  end, 10)
  answer = answer or { failure = { message = "the server did not answer in time" } }
  return answer.result, answer.failure and answer.failure.message
end

function M.run_now(name, arguments, milliseconds)
  return M.wait(function(callback)
    M.send(name, arguments, callback)
  end, milliseconds)
end

local function turns_in(place)
  return vim.tbl_filter(function(request)
    return vim.list_contains(TURNS, request.params.command) and request.root == project.root(place)
  end, vim.tbl_keys(pending))
end

--- Stop the project's running turns, and say how many there were.
function M.cancel(place)
  local turns = turns_in(place)
  for _, request in ipairs(turns) do
    pending[request].client:cancel_request(request.id)
  end
  return #turns
end

-- A turn that is logged just before Neovim quits must still reach the disk.
vim.api.nvim_create_autocmd("ExitPre", {
  group = vim.api.nvim_create_augroup("apx.server", {}),
  callback = function()
    vim.wait(10000, function()
      return unsent == 0
        and not vim.iter(pending):any(function(request)
          return request.params.command == "apx.log"
        end)
    end, 10)
  end,
})

function M.on_exit(_, _, client_id)
  vim.schedule(function()
    for _, sent in ipairs(vim.tbl_values(pending)) do
      if sent.client.id == client_id then
        sent.finish({ message = "the server stopped before it answered. Try again." })
      end
    end
  end)
end

function M.on_status(_, status)
  statuses[status.root] = status
  vim.cmd.redrawstatus()
end

function M.activity(place)
  local status = statuses[project.root(place)]
  return #turns_in(place) > 0 and "apx: waiting for a reply"
    or status and status.index == "building" and ("apx: indexing %d%%"):format(status.percent or 0)
    or status and status.index == "failed" and "apx: no index"
    or ""
end

return M
