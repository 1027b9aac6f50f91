-- What lies under the cursor in a view.

local windows = require("apx.windows")

local M = {}

--- The first word of a view's file name: `live`, `chat`, `search` and so on.
function M.kind(buffer)
  return vim.fs.basename(vim.api.nvim_buf_get_name(buffer)):match("^(%a+)%-.*%.apx%.md$")
end

--- The current view's title, for a status line.
function M.name()
  return (vim.fn.getline(1):gsub("^# ", ""):gsub("\\(.)", "%1"))
end

--- The id that a line ends with, if it is a message's heading. Logged text is indented, so is none.
function M.id_in(line)
  return line:match("^## .* · `([%w_-]+)`$")
end

--- The id of the message under the cursor, if this is a view.
function M.message()
  if M.kind(0) == "digest" then
    return vim.fn.getline("."):match("^%- .* · `(%w+)`$")
  end
  local heading = vim.bo.filetype == "apx" and vim.fn.search("^## ", "bcnW") or 0
  return heading > 0 and M.id_in(vim.fn.getline(heading)) or nil
end

--- The id of the note under the cursor, if this is a view. It stands in the note's last line.
function M.note()
  local heading = vim.bo.filetype == "apx" and vim.fn.search("^## ", "bcnW") or 0
  if heading == 0 then
    return nil
  end
  for _, line in ipairs(vim.api.nvim_buf_get_lines(0, heading, -1, true)) do
    if line:match("^%S") then
      return line:match("^_.*note `(%w+)`")
    end
  end
end

local function take_offer(client, params)
  local server = require("apx.server")
  local choose = server.or_report(function(lenses)
    local offers = {}
    for _, lens in ipairs(lenses or {}) do
      if lens.range.start.line == params.position.line then
        table.insert(offers, { label = lens.command.title, command = lens.command })
      end
    end
    local function take(offer)
      local own = client.commands[offer.command.command]
      if own then
        return own(offer.command)
      end
      server.run(offer.command.command, offer.command.arguments[1], function(result)
        if result.block then
          server.say(result.report[1])
        elseif result.turns then
          server.say(require("apx.notices").captured(result.turns))
        end
      end)
    end
    if #offers == 0 then
      server.say("This line leads nowhere. K shows more, and gra the actions.")
    elseif #offers == 1 then
      take(offers[1])
    else
      require("apx.prompts").choose(offers, "Next:", take)
    end
  end)
  client:request("textDocument/codeLens", { textDocument = params.textDocument }, choose)
end

--- Unfold actions, or go where the line leads: a conversation, a step, a note, a file, or more.
function M.enter()
  if vim.fn.foldclosed(".") ~= -1 then
    return vim.cmd("normal! zv")
  end
  local params = vim.lsp.util.make_position_params(0, "utf-8")
  local server = require("apx.server")
  require("apx.clients").with_client(
    require("apx.project").current(),
    server.or_report(function(client)
      local show = server.or_report(function(found)
        local target = found and (found[1] or found)
        if target and target.uri then
          windows.show(target.uri, target.range.start.line, target.range.start.character)
        else
          take_offer(client, params)
        end
      end)
      client:request("textDocument/definition", params, show)
    end)
  )
end

return M
