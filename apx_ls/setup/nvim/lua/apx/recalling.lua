-- Recall's picker, and setting up recall by meaning.

local listing = require("apx.listing")
local server = require("apx.server")

local M = {}

function M.set_up_meaning(arguments)
  server.run("apx.setupMeaning", arguments, function(result)
    server.say(table.concat(result.report, "\n"))
  end)
end

local function choices_in(result, arguments)
  local width = math.max(vim.o.columns - 6, 40)
  local choices = {}
  local function add(stamp, text, open)
    local label = listing.one_line(stamp:sub(1, 10) .. " " .. text, width)
    table.insert(choices, { label = label, open = open })
  end
  for _, note in ipairs(result.notes) do
    add(note.ts, "Note: " .. (note.title ~= "" and note.title or note.body), function()
      require("apx.windows").show(vim.uri_from_fname(note.path), note.line)
    end)
  end
  for _, row in ipairs(result.rows) do
    add("", listing.one_line(row.label, math.floor(width * 0.4)) .. " — " .. row.detail, function()
      server.run(row.command, vim.tbl_extend("force", row.arguments, { project = arguments.project }))
    end)
  end
  if #choices > 0 then
    add("", "Open these passages in a view", function()
      server.run("apx.recall", arguments)
    end)
  end
  return choices
end

--- Offer what bears on a question, best first, and open the chosen note or conversation.
function M.pick(arguments)
  local asked = vim.tbl_extend("force", arguments, { view = false, rows = true })
  server.run("apx.recall", asked, function(result)
    -- The offer waits for the picker, since Neovim asks one question at a time.
    local function finish(choice)
      if choice then
        choice.open()
      end
      if result.offerMeaning then
        M.set_up_meaning({ project = arguments.project })
      end
    end
    local choices = choices_in(result, arguments)
    if #choices == 0 then
      server.say("Nothing in the notes or the log bears on that.")
      return finish()
    end
    vim.ui.select(choices, {
      prompt = "Recalled, best first:",
      format_item = function(choice)
        return choice.label
      end,
    }, finish)
  end)
end

return M
