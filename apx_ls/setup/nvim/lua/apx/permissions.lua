-- An agent's request for permission, which stays open in its view until it is answered.

local server = require("apx.server")

local M = {}

local READ = "Read it first"
local open

local function decide(request, option)
  server.run("apx.decide", {
    project = request.apx.project,
    request = request.apx.request,
    option = option,
  }, function()
    open = not (option and open == request) and open or nil
  end)
end

local function choose(request)
  local titles = vim.tbl_map(function(action)
    return action.title
  end, request.actions)
  table.insert(titles, READ)
  vim.ui.select(titles, { prompt = request.message }, function(title)
    if title and title ~= READ then
      return decide(request, title)
    elseif title then
      decide(request)
    end
    if open == request then
      server.say("The request is still open. :Apx answer gives the choices.")
    end
  end)
end

--- Neovim's own menu stops the editor, so that the change could not be read nor the turn stopped.
local function menu_blocks()
  return debug.getinfo(vim.ui.select, "S").source:match("vim[/\\]ui")
end

function M.on_request(failure, params, context)
  if not params.apx then
    return vim.lsp.handlers["window/showMessageRequest"](failure, params, context)
  end
  open = params
  vim.schedule(function()
    if menu_blocks() then
      local question = vim.fn.strcharpart(params.message, 0, 200)
      server.warn(question .. (question == params.message and "" or "…") .. " (:Apx answer)")
    else
      choose(params)
    end
  end)
  return { title = "Later" }
end

function M.answer()
  if open then
    return choose(open)
  end
  server.say("No agent is waiting for an answer.")
end

--- The turns of that project are over.
function M.withdraw(root)
  if open and open.apx.project == root then
    open = nil
    vim.api.nvim_echo({}, false, {}) -- The question may still stand in the command line.
  end
end

return M
