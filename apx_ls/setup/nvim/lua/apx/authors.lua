-- Who wrote each line: a few words after the cursor's line, or wherever a turn's stretch begins.

local project = require("apx.project")
local server = require("apx.server")

local M = {}

local PAUSE_MS = 400
local namespace = vim.api.nvim_create_namespace("apx.authors")
local pause = assert(vim.uv.new_timer())

--- Nil while it is off; else "line" or "all".
local shown
--- Answers by buffer, each with its `tick`, so that a move of the cursor asks nothing.
local known = {}

local function is_code(buffer)
  return project.is_file(buffer) and vim.bo[buffer].filetype ~= "apx"
end

--- The arguments of `apx.lines` for a buffer as it stands.
local function buffer_arguments(buffer)
  local path = vim.api.nvim_buf_get_name(buffer)
  local text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\n") .. "\n"
  return { project = path, path = path, text = text }
end

local function message_at(answer, line)
  local message = (answer.lines[line] or {}).message
  return message ~= vim.NIL and message or nil
end

local function mark(buffer, line, text)
  vim.api.nvim_buf_set_extmark(buffer, namespace, line - 1, 0, text)
end

local function draw(buffer)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local answer = known[buffer]
  if not (shown and answer and answer.tick == vim.b[buffer].changedtick) then
    return
  end
  local function label(line)
    local text = "  " .. answer.turns[message_at(answer, line)].label
    mark(buffer, line, { virt_text = { { text, "ApxAuthor" } }, hl_mode = "combine" })
  end
  if shown == "line" then
    local line = vim.fn.line(".")
    return buffer == vim.api.nvim_get_current_buf() and message_at(answer, line) and label(line)
  end
  for line = 1, #answer.lines do
    if message_at(answer, line) then
      mark(buffer, line, { sign_text = "│", sign_hl_group = "ApxAuthor", priority = 1 })
      if message_at(answer, line) ~= message_at(answer, line - 1) then
        label(line)
      end
    end
  end
end

--- The server's hover and code actions follow the switch.
local function tell(client)
  local settings = { apx = { authors = shown ~= nil } }
  client:notify("workspace/didChangeConfiguration", { settings = settings })
end

local function refresh(on_answer)
  local buffer = vim.api.nvim_get_current_buf()
  if not (shown and is_code(buffer)) then
    return
  end
  local tick = vim.b[buffer].changedtick
  local arguments = vim.tbl_extend("force", buffer_arguments(buffer), { view = false })
  server.send("apx.lines", arguments, function(failure, answer)
    if not failure and vim.api.nvim_buf_is_loaded(buffer) then
      answer.tick, known[buffer] = tick, answer
      draw(buffer)
    end
    if on_answer then
      server.or_report(on_answer)(failure, answer)
    end
  end)
end

function M.refresh_soon()
  pause:start(PAUSE_MS, 0, vim.schedule_wrap(refresh))
end

local function summarise(answer)
  local written = vim.iter(ipairs(answer.lines)):filter(function(line)
    return message_at(answer, line)
  end)
  local text = "Agents wrote %d of %d lines here. K on one says why."
  server.say(text:format(#written:totable(), #answer.lines))
end

local function listen(group)
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, {
      group = group,
      callback = function(event)
        callback(event)
      end,
    })
  end
  on({ "BufEnter", "TextChanged", "InsertLeave", "FocusGained" }, M.refresh_soon)
  on({ "CursorMoved", "TextChangedI" }, function(event)
    return shown == "line" and known[event.buf] and draw(event.buf)
  end)
  on("BufUnload", function(event)
    known[event.buf] = nil
  end)
  on("LspAttach", function(event)
    vim.iter(vim.lsp.get_clients({ name = "apx_ls", id = event.data.client_id })):each(tell)
  end)
end

--- Turn it on, or off if it is on in that style already.
function M.toggle(style)
  shown = shown ~= style and style or nil
  vim.api.nvim_set_hl(0, "ApxAuthor", { link = "Comment", default = true })
  local group = vim.api.nvim_create_augroup("apx.authors", {})
  vim.iter(vim.lsp.get_clients({ name = "apx_ls" })):each(tell)
  vim.iter(vim.tbl_keys(known)):each(draw)
  if shown then
    listen(group)
    refresh(summarise)
  else
    known = {}
  end
end

function M.list(range)
  if not is_code(0) then
    return server.warn("Open a file first.")
  end
  server.run("apx.lines", vim.tbl_extend("force", buffer_arguments(0), range or {}))
end

--- Calls back with the id of the reply that wrote the cursor's line.
function M.with_message(callback)
  if not is_code(0) then
    return server.warn("Put the cursor in a reply or on an agent's line, or give an id.")
  end
  local line = vim.fn.line(".")
  local place = { start = line, ["end"] = line, view = false }
  server.run("apx.lines", vim.tbl_extend("force", buffer_arguments(0), place), function(answer)
    local message = message_at(answer, 1)
    if message then
      return callback(message)
    end
    server.say("No recorded edit matches this line.")
  end)
end

return M
