-- Results as a list to choose from, or in the quickfix list.

local prompts = require("apx.prompts")
local server = require("apx.server")
local view = require("apx.view")

local M = {}

function M.with_rows(command, arguments, callback)
  local asked = vim.tbl_extend("keep", arguments, { rows = true, view = false })
  server.run(command, asked, function(result)
    callback(result.rows, result)
  end)
end

--- A view's path and line numbers tell the reader nothing.
local function only_text(shown)
  local items = vim.fn.getqflist({ id = shown.id, items = 0 }).items
  return vim.tbl_map(function(item)
    return item.text
  end, vim.list_slice(items, shown.start_idx, shown.end_idx))
end

--- Run a command, and put its notes and messages in the quickfix list.
function M.quickfix(command, arguments, title)
  local asked = vim.tbl_extend("force", arguments, { view = true, show = false })
  M.with_rows(command, asked, function(rows, result)
    local items = vim.tbl_map(function(row)
      local start = row.note or row.range.start
      return {
        filename = row.note and row.note.path or vim.uri_to_fname(result.uri),
        lnum = start.line + 1,
        col = (start.character or 0) + 1,
        text = prompts.line(row),
      }
    end, rows)
    vim.fn.setqflist({}, " ", { title = title, items = items, quickfixtextfunc = only_text })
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
  local asked = { project = arguments.project, limit = 500, subagents = false }
  M.with_rows("apx.sessions", asked, function(rows)
    if #rows == 0 then
      return server.say("No conversation is logged in this project yet.")
    end
    prompts.choose(rows, prompt, function(row)
      callback(row.session.id)
    end)
  end)
end

--- Calls back with a standing note's row: the given one, the one under the cursor, or a chosen one.
function M.with_note(arguments, prompt, callback)
  local wanted = arguments.note or view.note()
  M.with_rows("apx.notes", { project = arguments.project, standing = not wanted }, function(rows)
    local here = vim.iter(rows):find(function(row)
      return row.note.id == wanted
    end)
    if here and here.note.status == "standing" then
      callback(here)
    elseif wanted then
      server.warn(here and ("That note is already %s."):format(here.note.status) or "No note has that id.")
    elseif #rows == 0 then
      server.say("No note stands in this project.")
    else
      prompts.choose(rows, prompt, callback)
    end
  end)
end

return M
