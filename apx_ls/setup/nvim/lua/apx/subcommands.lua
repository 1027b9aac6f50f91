-- What each word after `:Apx` does.
-- `options` are the `name=value` words it takes, and `text` is the field for the rest of the line.
-- With `filters` it also takes the filters that the server lists.

local asking = require("apx.asking")
local listing = require("apx.listing")
local selection = require("apx.selection")
local server = require("apx.server")
local view = require("apx.view")

--- Open a command's view or, after `!`, fill the quickfix list.
local function show(command, arguments, given)
  if given.bang then
    listing.quickfix(command, arguments, ":Apx! " .. given.args)
  else
    server.run(command, arguments)
  end
end

local function query(prompt, run)
  return function(arguments, given)
    local selected = given.range > 0 and selection.quoted(selection.range(given)).text
    arguments.query = arguments.query or selected or nil
    require("apx.prompts").input(arguments, "query", prompt, function()
      run(arguments, given)
    end)
  end
end

local function question(ask)
  return function(arguments, given)
    arguments.selection = given.range > 0 and selection.quoted(selection.range(given)) or nil
    ask(arguments)
  end
end

local function plain(command)
  return function(arguments)
    server.run(command, arguments)
  end
end

local function on_session(command, prompt, on_result)
  return function(arguments)
    listing.with_session(arguments, prompt, function(session)
      server.run(command, vim.tbl_extend("force", arguments, { session = session }), on_result)
    end)
  end
end

return {
  tail = {
    summary = "Follow the latest messages",
    options = { "follow" },
    filters = true,
    text = "channel",
    run = function(arguments, given)
      arguments.follow = arguments.follow ~= false and not given.bang
      show("apx.tail", arguments, given)
    end,
  },
  search = {
    summary = "Search the log",
    options = { "regex" },
    filters = true,
    text = "query",
    run = query("Search the log: ", function(arguments, given)
      show("apx.search", arguments, given)
    end),
  },
  recall = {
    summary = "Find the notes and speech that bear on a question",
    filters = true,
    text = "query",
    run = query("Recall: ", function(arguments, given)
      if given.bang then
        return show("apx.recall", arguments, given)
      end
      require("apx.recalling").pick(arguments)
    end),
  },
  meaning = { summary = "Set up recall by meaning", run = plain("apx.setupMeaning") },
  chat = {
    summary = "Open a conversation",
    options = { "thread" },
    filters = true,
    text = "around",
    run = function(arguments)
      arguments.around = arguments.around
        or not (arguments.thread or arguments.session) and view.message()
        or nil
      if arguments.around or arguments.thread then
        return server.run("apx.chat", arguments)
      end
      on_session("apx.chat", "Open which conversation?")(arguments)
    end,
  },
  sessions = {
    summary = "List conversations and threads",
    filters = true,
    run = plain("apx.sessions"),
  },
  digest = {
    summary = "Show what happened this week, and its cost",
    filters = true,
    text = "since",
    run = plain("apx.digest"),
  },
  lessons = {
    summary = "Show the corrections and failures that are worth a note",
    filters = true,
    run = plain("apx.lessons"),
  },
  resume = {
    summary = "Pick a conversation up again, in a terminal",
    options = { "runtime" },
    text = "session",
    run = function(arguments, given)
      arguments.choose = given.bang
      arguments.session = arguments.session or view.message()
      listing.with_session(arguments, "Resume which conversation?", function(session)
        require("apx.resuming").resume(vim.tbl_extend("force", arguments, { session = session }))
      end)
    end,
  },
  actions = {
    summary = "Show a reply's actions in full",
    text = "message",
    run = function(arguments)
      arguments.message = arguments.message or view.message()
      if not arguments.message then
        return server.warn("Put the cursor in a reply, or give its id.")
      end
      server.run("apx.actions", arguments)
    end,
  },
  note = {
    summary = "Save a project note",
    options = { "kind", "replaces" },
    text = "title",
    run = function(arguments, given)
      require("apx.notes").from_command(arguments, given)
    end,
  },
  notes = {
    summary = "List the project's notes",
    options = { "standing" },
    text = "query",
    run = function(arguments, given)
      show("apx.notes", arguments, given)
    end,
  },
  replace = {
    summary = "Write a note that replaces an earlier one",
    options = { "note" },
    run = function(arguments)
      require("apx.notes").replace(arguments)
    end,
  },
  retire = {
    summary = "Retire a note, or mark a follow-up done",
    options = { "note" },
    text = "reason",
    run = function(arguments)
      require("apx.notes").retire(arguments)
    end,
  },
  brief = {
    summary = "Show the notes as an agent gets them",
    run = plain("apx.brief"),
  },
  blame = {
    summary = "Show the conversations that made this file",
    text = "path",
    run = function(arguments, given)
      if arguments.path then
        local path, line = arguments.path:match("^(.+):(%d+)$")
        arguments.path = vim.fn.fnamemodify(path or arguments.path, ":p")
        arguments.line = tonumber(line)
      elseif vim.bo.filetype == "apx" or not require("apx.project").is_file(0) then
        return server.warn("Open a file first, or name one: :Apx blame PATH[:LINE]")
      else
        arguments.path = vim.api.nvim_buf_get_name(0)
        arguments.line = given.range > 0 and given.line1 or nil
        arguments.text = given.range > 0 and vim.fn.getline(given.line1) or nil
      end
      show("apx.fileHistory", arguments, given)
    end,
  },
  authors = {
    summary = "Toggle who wrote each line, beside the code",
    run = function(_, given)
      require("apx.authors").toggle(given.bang and "all" or "line")
    end,
  },
  lines = {
    summary = "List who wrote each line",
    run = function(_, given)
      require("apx.authors").list(given.range > 0 and { start = given.line1, ["end"] = given.line2 })
    end,
  },
  commit = {
    summary = "Show the conversations that made a commit",
    text = "revision",
    run = function(arguments)
      server.run("apx.commit", vim.tbl_extend("keep", arguments, { revision = "HEAD" }))
    end,
  },
  diff = {
    summary = "Show what a turn or a conversation changed",
    options = { "session", "step" },
    text = "message",
    run = function(arguments)
      arguments.step = tonumber(arguments.step) or arguments.step
      local function open(message)
        require("apx.diffs").open(vim.tbl_extend("keep", arguments, { message = message }))
      end
      if arguments.message or arguments.session then
        return open()
      elseif view.message() then
        return open(view.message())
      end
      require("apx.authors").with_message(open)
    end,
  },
  ask = { summary = "Ask a model or an agent", text = "prompt", run = question(asking.ask) },
  exec = {
    summary = "Ask a model, in one quick call",
    options = { "agent", "model", "session" },
    text = "prompt",
    run = question(asking.exec),
  },
  run = {
    summary = "Run a coding agent",
    options = { "runtime", "agent", "session" },
    text = "prompt",
    run = question(asking.run),
  },
  send = {
    summary = "Write from one agent to another",
    options = { "from", "to" },
    text = "body",
    run = asking.send,
  },
  reply = {
    summary = "Continue the last conversation",
    text = "prompt",
    run = question(asking.reply),
  },
  cancel = {
    summary = "Stop the running turn",
    run = function(arguments)
      if server.cancel(arguments.project) > 0 then
        return server.say("Cancelled.")
      end
      server.run("apx.cancel", arguments) -- One that another window or a terminal began.
    end,
  },
  answer = {
    summary = "Answer an agent's request for permission",
    run = function()
      require("apx.permissions").answer()
    end,
  },
  settings = { summary = "Open the settings file", run = asking.settings },
  compact = {
    summary = "Summarise a conversation's older speech",
    text = "session",
    run = on_session("apx.compact", "Compact which conversation?", function()
      server.say("Compacted. The originals stay in the log.")
    end),
  },
  export = {
    summary = "Export a conversation, with secrets masked",
    options = { "format", "session" },
    text = "path",
    run = function(arguments)
      arguments.path = arguments.path and vim.fn.fnamemodify(arguments.path, ":p")
      on_session("apx.export", "Export which conversation?", function(result)
        server.say("Exported to " .. vim.fn.fnamemodify(result.path, ":~"))
      end)(arguments)
    end,
  },
  capture = {
    summary = "Read agents' session files now",
    text = "agent",
    run = function(arguments, given)
      arguments.all = given.bang or nil
      server.run("apx.capture", arguments, function(result)
        local turns = require("apx.notices").captured(result.turns)
        server.say(table.concat(result.report or { turns }, "\n"))
        vim.tbl_map(server.warn, result.warnings or {})
      end)
    end,
  },
  forget = {
    summary = "Remove a message, a conversation or the selected text",
    options = { "session" },
    text = "message",
    run = function(arguments, given)
      if given.range > 0 then
        arguments.text = selection.quoted(selection.range(given)).text
        return server.run("apx.forget", arguments)
      end
      arguments.message = arguments.message or not arguments.session and view.message() or nil
      if arguments.message then
        return server.run("apx.forget", arguments)
      end
      on_session("apx.forget", "Forget which conversation?")(arguments)
    end,
  },
  init = { summary = "Set the project up for notes", run = plain("apx.init") },
  link = {
    summary = "Attach this folder to its project's log",
    text = "folder",
    run = plain("apx.link"),
  },
  merge = {
    summary = "Take in the log of another machine",
    text = "home",
    run = plain("apx.merge"),
  },
  doctor = {
    summary = "Report on the project, the log and the index",
    run = plain("apx.doctor"),
  },
}
