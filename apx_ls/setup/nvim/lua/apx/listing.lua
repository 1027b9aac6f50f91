-- Results as a list to choose from, or in the quickfix list.

local prompts = require("apx.prompts")
local server = require("apx.server")
local view = require("apx.view")

local M = {}

local function one_line(text, width)
  return vim.fn.strcharpart(vim.trim((text or ""):sub(1, 1000):gsub("[%s%c]+", " ")), 0, width)
end

M.one_line = one_line

local function note_items(result)
  return vim.tbl_map(function(note)
    return {
      filename = note.path,
      lnum = note.line + 1,
      module = note.status == "standing" and "note" or note.status,
      text = one_line(note.title ~= "" and note.title or note.body, 200),
    }
  end, result.notes or {})
end

local function message_items(result)
  local path = vim.uri_to_fname(result.uri)
  local headings = {}
  for number, line in ipairs(vim.fn.readfile(path)) do
    headings[view.id_in(line) or ""] = number
  end
  local items = {}
  for position, message in ipairs(result.messages or {}) do
    local excerpt = result.excerpts and result.excerpts[position] or message.body
    local match = result.ranges and result.ranges[position].start
    table.insert(items, {
      filename = path,
      lnum = match and match.line + 1 or headings[message.id] or 1,
      col = match and match.character + 1,
      module = one_line(message.author, 30) .. " · " .. message.ts:sub(1, 10),
      text = one_line(excerpt, 200),
    })
  end
  return items
end

--- Run a command, and put its notes and messages in the quickfix list.
function M.quickfix(command, arguments, title)
  server.run(command, vim.tbl_extend("force", arguments, { show = false }), function(result)
    local items = vim.list_extend(note_items(result), message_items(result))
    vim.fn.setqflist({}, " ", { title = title, items = items })
    if #items == 0 then
      return server.say("Nothing found.")
    end
    vim.cmd("botright copen")
    vim.wo[0][0].wrap = false
  end)
end

--- Calls back with a conversation's id: the given one, the one under the cursor, or a chosen one.
function M.with_session(arguments, prompt, callback)
  local message = view.message()
  if arguments.session then
    return callback(arguments.session)
  elseif message then
    return server.run("apx.chat", { around = message, view = false }, function(result)
      callback(vim.iter(result.messages):find(function(each)
        return each.id == message
      end).session)
    end)
  end
  local asked = { project = arguments.project, limit = 500, subagents = false, view = false }
  server.run("apx.sessions", asked, function(result)
    if #result.sessions == 0 then
      return server.say("No conversation is logged in this project yet.")
    end
    for _, session in ipairs(result.sessions) do
      local agents = one_line(table.concat(session.agents, ", "), 30)
      session.label = ("%s · %s · %s"):format(
        one_line(session.title, 50),
        agents,
        session.last:sub(1, 10)
      )
    end
    prompts.choose(result.sessions, prompt, function(session)
      callback(session.id)
    end)
  end)
end

--- Calls back with a standing note: the given one, the one under the cursor, or a chosen one.
function M.with_note(arguments, prompt, callback)
  local wanted = arguments.note or view.note()
  server.run("apx.notes", { project = arguments.project, view = false }, function(result)
    local standing, here = {}, nil
    for _, note in ipairs(result.notes) do
      here = note.id == wanted and note or here
      if note.status == "standing" then
        local name = one_line(note.title ~= "" and note.title or note.body, 60)
        note.kind = note.kind ~= vim.NIL and note.kind or nil
        note.label = ("%s · %s · %s"):format(name, note.kind or "note", note.ts:sub(1, 10))
        table.insert(standing, note)
      end
    end
    if here and here.label then
      callback(here)
    elseif wanted then
      server.warn(here and ("That note is already %s."):format(here.status) or "No note has that id.")
    elseif #standing == 0 then
      server.say("No note stands in this project.")
    else
      prompts.choose(standing, prompt, callback)
    end
  end)
end

return M
