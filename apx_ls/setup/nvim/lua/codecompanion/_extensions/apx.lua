-- Logs CodeCompanion.nvim's chats: `extensions = { apx = { enabled = true } }` in its setup.

local apx = require("apx")

local M = {}

local function last_message(chat, role, after)
  for position = #chat.messages, 1, -1 do
    local message = chat.messages[position]
    if message == after then
      return nil
    end
    -- Attached files and rules are hidden messages of the user's; tool calls, of the model's.
    local visible = not message.opts or message.opts.visible ~= false
    if
      message.role == role
      and visible
      and type(message.content) == "string"
      and message.content ~= ""
    then
      return message
    end
  end
end

local function model_of(chat)
  local model = chat.settings and chat.settings.model
  return type(model) == "string" and model or nil
end

local function follow(chat)
  local root = require("apx.project").current()
  local session = chat.session_id or ("codecompanion-%d-%d"):format(os.time(), chat.id)
  local count, turn, started_tool = 0, nil, nil

  local function log(fields)
    local key = session .. "-" .. count
    local common = { project = root, agent = "codecompanion", session = session, key = key }
    apx.log(
      vim.tbl_extend(
        "error",
        common,
        { model = model_of(chat), prompt = turn.prompt.content },
        fields
      )
    )
  end

  local function finish(status)
    if not turn then
      return
    end
    local reply = last_message(chat, "llm", turn.prompt)
    status = status or (turn.failed or not reply and #turn.trace == 0) and "failed" or "ok"
    log({
      reply = reply and reply.content or status == "ok" and "" or nil,
      status = status,
      error = status == "failed" and "the request failed; CodeCompanion's log says why" or nil,
      trace = turn.trace,
    })
    turn = nil
  end

  chat:add_callback("on_before_submit", function()
    finish() -- An empty answer ends a turn with no callback.
  end)

  chat:add_callback("on_submitted", function()
    local prompt = last_message(chat, "user")
    -- A tool's result is submitted too, within the turn. A coding agent keeps its own files,
    -- which the server captures with their full traces.
    if not turn and prompt and chat.adapter.type ~= "acp" then
      count, turn = count + 1, { prompt = prompt, trace = {} }
      log({})
    end
  end)

  -- The last moment at which the chat still knows how its request ended.
  chat:add_callback("on_checkpoint", function()
    if turn then
      turn.failed = chat.status == "error"
    end
  end)

  vim.api.nvim_create_autocmd("User", {
    group = chat.aug,
    pattern = "CodeCompanionToolStarted",
    callback = function(event)
      if event.data.bufnr == chat.bufnr and chat.tool_orchestrator then
        started_tool = chat.tool_orchestrator.tool
      end
    end,
  })

  chat:add_callback("on_tool_output", function(_, output)
    if not turn then
      return
    end
    local tool = chat.tool_orchestrator and chat.tool_orchestrator.tool
    local args = tool and type(tool.args) == "table" and next(tool.args) and tool.args
      or vim.empty_dict()
    local failed = not tool or chat.tools.status == "error"
    table.insert(turn.trace, {
      tool = output.tool,
      args = args,
      command = type(args.cmd) == "string" and args.cmd or nil,
      result = output.for_llm,
      status = tool and tool ~= started_tool and "denied" or failed and "failed" or "ok",
    })
  end)

  for event, status in pairs({
    on_ready = false,
    on_completed = false,
    on_cancelled = "cancelled",
    on_closed = "cancelled",
  }) do
    chat:add_callback(event, function()
      finish(status)
    end)
  end
end

function M.setup()
  vim.api.nvim_create_autocmd("User", {
    group = vim.api.nvim_create_augroup("apx.codecompanion", {}),
    pattern = "CodeCompanionChatCreated",
    callback = function(event)
      follow(require("codecompanion").buf_get_chat(event.data.bufnr))
    end,
  })
end

return M
