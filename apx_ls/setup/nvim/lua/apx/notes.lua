-- Saving, replacing and retiring project notes: the questions, and the scratch buffer.

local project = require("apx.project")
local server = require("apx.server")

local M = {}

local function with(note, changes)
  return vim.tbl_extend("force", note, changes)
end

local write

local function offer_way_out(note, failure, on_saved)
  local problem, ways = failure.message, {}
  for _, choice in ipairs(vim.tbl_get(failure, "data", "choices") or {}) do
    local step = choice.command == "apx.saveNote" and write or not on_saved and M.edit
    if step then
      table.insert(ways, { label = choice.title, step = step, changes = choice.arguments })
    end
  end
  if #ways == 0 then
    return server.warn("apx: " .. problem)
  end
  -- The choices stand in for the advice.
  require("apx.prompts").choose(ways, problem:match("^.-%.%f[%s]") or problem, function(way)
    way.step(with(note, way.changes), on_saved)
  end)
end

function write(note, on_saved)
  server.send("apx.saveNote", note, function(failure, saved)
    if failure then
      return offer_way_out(note, failure, on_saved)
    end
    if on_saved then
      on_saved()
    end
    vim.cmd.checktime()
    server.say("Saved in " .. vim.fn.fnamemodify(saved.path, ":~:."))
  end)
end

--- A code action knows only the words of a draft, not its source or the note that it replaces.
local function with_draft(note)
  return with(note, vim.b.apx_draft or {})
end

function M.kinds(known)
  return vim.tbl_map(function(kind)
    return kind.name
  end, known.noteKinds or {})
end

--- Ask for a title and a kind, unless the note comes with `titled`, and save it.
function M.save(note, on_saved)
  if not on_saved then
    note = with_draft(note)
  end
  note = with({ project = project.current() }, note)
  if note.titled then
    note.titled = nil
    return write(note, on_saved)
  end
  vim.ui.input({ prompt = "Note title: ", default = note.title }, function(title)
    if not title then
      return server.say("The note was not saved.")
    end
    note.title = vim.trim(title) ~= "" and title or note.title
    if note.kind then
      return write(note, on_saved)
    end
    -- Neovim's own list answers Enter as it does Escape, so no choice means a plain note.
    server.filters(server.or_report(function(known)
      local kinds = { "none", unpack(M.kinds(known)) }
      vim.ui.select(kinds, { prompt = "Kind of note (Enter for none):" }, function(kind)
        write(with(note, { kind = kind ~= "none" and kind or nil }), on_saved)
      end)
    end))
  end)
end

local function offered(actions, name)
  for _, action in ipairs(actions) do
    if action.command and action.command.command == name then
      return action.command.arguments[1]
    end
  end
end

--- One that came without a title is offered that of its text as it now reads.
local function save_draft(note, buffer)
  local lines = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  local whole = { start = { line = 0, character = 0 }, ["end"] = { line = #lines, character = 0 } }
  require("apx.selection").actions(whole, function(_, actions)
    local title = note.title or (offered(actions or {}, "apx.saveNote") or {}).title
    M.save(with(note, { body = table.concat(lines, "\n"), title = title }), function()
      pcall(vim.api.nvim_buf_delete, buffer, { force = true })
    end)
  end, buffer)
end

--- Open the note's text in a scratch buffer, which `:w` saves.
function M.edit(note)
  local root = note.project and project.root(note.project) or project.current()
  note = note.replaces and note or with_draft(note)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(note.body or "", "\r?\n"))
  vim.api.nvim_buf_set_name(buffer, "apx://note-" .. buffer)
  vim.api.nvim_open_win(buffer, true, { split = "below", win = -1 })
  vim.b.apx_root = root
  vim.b.apx_draft = { message = note.message, replaces = note.replaces, kind = note.kind }
  vim.bo.buftype, vim.bo.modeline, vim.bo.filetype = "acwrite", false, "markdown"
  vim.bo.bufhidden, vim.bo.modified = "wipe", false
  vim.wo[0][0].winbar = "Project note: :w saves it, :q! drops it%=%{wordcount().chars} characters "
  vim.api.nvim_create_autocmd("BufWriteCmd", {
    buffer = buffer,
    callback = vim.schedule_wrap(function()
      save_draft(with(note, { project = root }), buffer)
    end),
  })
  -- Modified until it is saved, so that `:wq` cannot close it before the guard has answered.
  vim.bo.modified = true
end

--- `:Apx replace`: the old note's text, to edit into the new one.
function M.replace(arguments)
  require("apx.listing").with_note(arguments, "Replace which note?", function(row)
    local old = row.note
    local note = { replaces = old.id, title = old.title, body = old.body }
    M.edit(with(note, { project = arguments.project, kind = old.kind ~= vim.NIL and old.kind or nil }))
  end)
end

--- `:Apx retire`: with a reason it asks nothing more.
function M.retire(arguments)
  require("apx.listing").with_note(arguments, "Retire which note?", function(row)
    local function retire(reason)
      if not reason then
        return
      end
      local given = with(arguments, { note = row.note.id, reason = reason })
      server.run("apx.retireNote", given, function(result)
        vim.cmd.checktime()
        server.say(result.report[1])
      end)
    end
    if arguments.reason then
      return retire(arguments.reason)
    end
    vim.ui.input({ prompt = ("Retire “%s”. Why? (optional) "):format(row.label) }, retire)
  end)
end

--- `:Apx note`: the range, else the reply under the cursor, else a new note.
function M.from_command(arguments, given)
  local chosen = with(arguments, { titled = arguments.title and true })
  if given.range == 0 and vim.b.apx_draft then
    return vim.cmd.write()
  elseif given.range == 0 and vim.bo.filetype ~= "apx" then
    return M.edit(chosen)
  end
  local selection = require("apx.selection")
  local pick = server.or_report(function(actions)
    local note = offered(actions, given.bang and "apx.editNote" or "apx.saveNote")
    if note then
      return (given.bang and M.edit or M.save)(with(note, chosen))
    end
    -- Neovim 0.11 knows no disabled actions, so it gets the reason as a command.
    local reason = vim.tbl_get(actions, 1, "disabled", "reason") or offered(actions, "apx.explain")
    server.warn(reason or "Select some text, or put the cursor in a reply.")
  end)
  selection.actions(selection.range(given), pick)
end

return M
