-- Putting a question to a model or an agent, asking the user for what is missing.

local project = require("apx.project")
local prompts = require("apx.prompts")
local server = require("apx.server")

local M = {}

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

local function start_turn(command, arguments)
  local remember = server.or_report(function(result)
    local following = vim.tbl_extend("force", arguments, { session = result.session })
    following.prompt, following.body, following.selection = nil, nil, nil
    last_turns[project.root(arguments.project)] = { command, following }
  end)
  server.send(command, arguments, function(failure, result)
    vim.cmd.checktime() -- The agent may have edited open files.
    remember(failure, result)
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
