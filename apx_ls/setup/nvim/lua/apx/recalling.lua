-- Recall's picker.

local listing = require("apx.listing")
local server = require("apx.server")

local M = {}

--- Offer what bears on a question, best first, and open the chosen note or conversation.
function M.pick(arguments)
  listing.with_rows("apx.recall", arguments, function(rows, result)
    -- The offer waits for the picker, since Neovim asks one question at a time.
    local function finish(row)
      if row and row.note then
        require("apx.windows").show(vim.uri_from_fname(row.note.path), row.note.line)
      elseif row then
        server.run(row.command, vim.tbl_extend("keep", row.arguments, { project = arguments.project }))
      end
      if result.offerMeaning then
        server.run("apx.setupMeaning", { project = arguments.project })
      end
    end
    if #rows == 0 then
      server.say("Nothing in the notes or the log bears on that.")
      return finish()
    end
    local all = { label = "Open these passages in a view", command = "apx.recall" }
    table.insert(rows, vim.tbl_extend("force", all, { arguments = arguments }))
    local line = require("apx.prompts").line
    vim.ui.select(rows, { prompt = "Recalled, best first:", format_item = line }, finish)
  end)
end

return M
