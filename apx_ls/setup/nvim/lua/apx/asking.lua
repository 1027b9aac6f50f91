-- Putting a question to a model or an agent, asking the user for what is missing.

local project = require("apx.project")
local prompts = require("apx.prompts")
local server = require("apx.server")

local M = {}

local CANCELLED = vim.lsp.protocol.ErrorCodes.ServerCancelled

local input, choose = prompts.input, prompts.choose
local last_turns = {}

--- Calls back with the installed coding agents and the project's agents, as choices.
local function with_agents(root, callback)
  server.run("apx.agents", { project = root }, function(known)
    local runtimes, agents = {}, {}
    for _, runtime in ipairs(known.runtimes) do
      if runtime.installed then
        table.insert(runtimes, { name = runtime.name, label = runtime.name .. " (coding agent)" })
      end
    end
    for _, agent in ipairs(known.agents) do
      table.insert(agents, { name = agent.slug, label = agent.slug .. " (project agent)" })
    end
    callback(runtimes, agents)
  end)
end

--- Calls back with the settings file's buffer.
local function open_settings(arguments, on_open)
  server.run("apx.settings", { project = arguments.project }, function(file)
    require("apx.windows").show(vim.uri_from_fname(file.path), file.line)
    on_open(vim.api.nvim_get_current_buf())
  end)
end

function M.settings(arguments)
  open_settings(arguments, function() end)
end

--- `on_unready(failure)` takes a failure that came before anything was logged.
local function send_turn(command, arguments, on_unready)
  local root = project.root(arguments.project)
  vim.api.nvim_create_augroup("apx.kept", {}) -- A question that was kept gives way to this one.
  local function remember(session)
    local following = vim.tbl_extend("force", arguments, { session = session })
    following.prompt, following.body, following.selection = nil, nil, nil
    last_turns[project.root(arguments.project)] = { command, following }
  end
  server.send(command, arguments, function(failure, result)
    vim.cmd.checktime() -- The agent may have edited open files.
    require("apx.permissions").withdraw(root)
    local details = result or type(failure.data) == "table" and failure.data or {}
    if details.session then
      remember(details.session)
    elseif failure.code ~= CANCELLED then
      return on_unready(failure, details.reason)
    end
    server.or_report(function() end)(failure, result)
  end)
end

local WRITES = vim.regex([[\v(^|\|)\s*(w%[rite]|wq|wa%[ll]|up%[date]|x%[it])>]])

--- Only for a write that is typed: an auto-save plugin also writes settings that are half edited.
local function ask_on_save(command, arguments, buffer)
  local function ask()
    send_turn(command, arguments, function(failure)
      server.warn("apx: " .. failure.message)
      ask_on_save(command, arguments, buffer)
    end)
  end
  vim.api.nvim_create_autocmd("CmdlineLeave", {
    group = vim.api.nvim_create_augroup("apx.kept", {}),
    pattern = ":",
    callback = function()
      local is_run_here = not vim.v.event.abort and vim.api.nvim_get_current_buf() == buffer
      if is_run_here and WRITES:match_str(vim.fn.getcmdline()) then
        vim.schedule(ask)
      end
    end,
  })
end

local function start_turn(command, arguments)
  local function set_up()
    open_settings(arguments, function(buffer)
      ask_on_save(command, arguments, buffer)
      server.say("Your question is kept. Fill in this file, and type :write to have it asked.")
    end)
  end
  send_turn(command, arguments, function(failure, reason)
    if reason ~= "not_set_up" then
      return server.warn("apx: " .. failure.message)
    end
    with_agents(arguments.project, function(ways)
      if command ~= "apx.exec" or #ways == 0 then
        return set_up()
      end
      table.insert(ways, { label = "Set a model up, in the settings file" })
      choose(ways, "No model is set up yet. Who should answer?", function(way)
        if not way.name then
          return set_up()
        end
        local given = vim.tbl_extend("force", arguments, { runtime = way.name })
        given.model = nil
        start_turn("apx.run", given)
      end)
    end)
  end)
end

function M.exec(arguments)
  input(arguments, "prompt", "Ask " .. (arguments.agent or "the model") .. ": ", function()
    start_turn("apx.exec", arguments)
  end)
end

function M.run(arguments)
  local function run()
    input(arguments, "prompt", "Ask " .. (arguments.runtime or "the agent") .. ": ", function()
      start_turn("apx.run", arguments)
    end)
  end
  if arguments.runtime or arguments.session or arguments.agent then
    return run()
  end
  with_agents(arguments.project, function(runtimes)
    if #runtimes < 2 then
      return run() -- With none, the server says what to install.
    end
    choose(runtimes, "Run which coding agent?", function(choice)
      arguments.runtime = choice.name
      run()
    end)
  end)
end

function M.send(arguments)
  with_agents(arguments.project, function(runtimes, agents)
    local everyone = vim.list_extend(agents, runtimes)
    local function name(field, prompt, next_step)
      local others = vim.tbl_filter(function(agent)
        return agent.name ~= arguments.from and agent.name ~= arguments.to
      end, everyone)
      if arguments[field] or #others == 0 then
        return input(arguments, field, prompt .. " ", next_step)
      end
      choose(others, prompt, function(choice)
        arguments[field] = choice.name
        next_step()
      end)
    end
    name("from", "From which agent?", function()
      name("to", "To which agent?", function()
        input(arguments, "body", ("%s → %s: "):format(arguments.from, arguments.to), function()
          start_turn("apx.send", arguments)
        end)
      end)
    end)
  end)
end

--- "Ask an agent about this": first whom, then what.
function M.ask(arguments)
  arguments = vim.tbl_extend("keep", arguments, { project = project.current() })
  with_agents(arguments.project, function(runtimes, agents)
    local choices = { { label = "A model (one quick call, no tools)" }, unpack(runtimes) }
    choose(vim.list_extend(choices, agents), "Ask whom?", function(choice)
      if vim.list_contains(runtimes, choice) then
        M.run(vim.tbl_extend("force", arguments, { runtime = choice.name }))
      else
        M.exec(vim.tbl_extend("force", arguments, { agent = choice.name }))
      end
    end)
  end)
end

--- Continue the conversation of the last turn that this Neovim started in the project.
function M.reply(arguments)
  local command, earlier = unpack(last_turns[project.root(arguments.project)] or {})
  if not command then
    return server.warn("Nothing to reply to yet. Start with :Apx ask, exec, run or send.")
  elseif command == "apx.send" then
    return M.send({
      project = earlier.project,
      from = earlier.from,
      to = earlier.to,
      body = arguments.prompt,
    })
  end
  M[command:match("%a+$")](vim.tbl_extend("force", earlier, arguments))
end

return M
