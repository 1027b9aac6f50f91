-- The one server of this Neovim: starting it, and opening projects in it.

local project = require("apx.project")

local M = {}

local NAME = "apx_ls"

function M.enabled()
  if vim.lsp.is_enabled then
    return vim.lsp.is_enabled(NAME)
  end
  return vim.lsp._enabled_configs[NAME] ~= nil -- The first releases of 0.11 have only this.
end

--- Why the server cannot be started, if so.
function M.problem()
  local cmd = vim.lsp.config[NAME].cmd
  if type(cmd) == "table" and vim.fn.executable(cmd[1]) == 0 then
    return ("cannot run %s. Install apx-ls, then run `apx-ls setup nvim`."):format(cmd[1])
  end
end

--- The client, started if need be. It may not be initialized yet.
local function start(buffer)
  if M.problem() then
    return nil
  end
  local config = vim.deepcopy(vim.lsp.config[NAME])
  config.root_dir = nil
  local options = { bufnr = buffer, attach = buffer ~= nil, reuse_client = config.reuse_client }
  local id = vim.lsp.start(config, options)
  return id and vim.lsp.get_client_by_id(id)
end

--- The server captures agents' turns for its workspace folders.
local function open(client, root)
  local folder = { uri = vim.uri_from_fname(root), name = root }
  client.workspace_folders = client.workspace_folders or {}
  for _, known in ipairs(client.workspace_folders) do
    if known.uri == folder.uri then
      return
    end
  end
  table.insert(client.workspace_folders, folder)
  local event = { added = { folder }, removed = {} }
  client:notify("workspace/didChangeWorkspaceFolders", { event = event })
end

-- One at a time, since commands must keep their order, as a prompt and its reply must.
local questions = {}

local function ask_next()
  local question, client = questions[1], start()
  local function finish(failure, root, inside)
    if questions[1] == question then
      table.remove(questions, 1)
      if questions[1] then
        vim.schedule(ask_next)
      end
      question.callback(failure, client, root, inside)
    end
  end
  if not client then
    return finish({ message = M.problem() or "the server did not start. See :checkhealth apx." })
  end
  local asked = false
  local function check()
    if client:is_stopped() then
      finish({ message = "the server stopped. See :checkhealth apx." })
    elseif questions[1] == question then
      asked = asked or client.initialized and project.ask(client, question.place, finish)
      vim.defer_fn(check, 20)
    end
  end
  check()
end

local function locate(place, callback)
  table.insert(questions, { place = place, callback = callback })
  if #questions == 1 then
    ask_next()
  end
end

local function open_if_in_a_project(place, on_root)
  locate(place, function(failure, client, root, inside)
    if not failure and inside then
      open(client, root)
      on_root(root)
    end
  end)
end

--- The configuration's `root_dir`: a stray file outside every project is left alone.
function M.offer_root(buffer, on_dir)
  if project.is_file(buffer) then
    open_if_in_a_project(vim.api.nvim_buf_get_name(buffer), function(root)
      if vim.api.nvim_buf_is_valid(buffer) then
        on_dir(root)
      end
    end)
  end
end

function M.attach(buffer)
  start(buffer)
  open_if_in_a_project(vim.api.nvim_buf_get_name(buffer), function() end)
end

function M.start_in_working_folder()
  if M.enabled() then
    open_if_in_a_project(vim.fn.getcwd(), function() end)
  end
end

--- Calls back with an error, or with the initialized client and the root of a path or URI.
function M.with_client(place, callback)
  locate(place, function(failure, client, root)
    if failure then
      return callback(failure)
    end
    open(client, root)
    callback(nil, client, root)
  end)
end

return M
