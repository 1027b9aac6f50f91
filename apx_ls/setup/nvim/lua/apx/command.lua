-- Reading and completing the line after `:Apx`.

local project = require("apx.project")
local server = require("apx.server")
local subcommands = require("apx.subcommands")

local M = {}

local NAMES = vim.tbl_keys(subcommands)
table.sort(NAMES)

local DATES = { "today", "yesterday", "3d" }
local NO_FILTERS = { arguments = {}, terms = {} }

local function from_server(command, pick)
  return function()
    local result = server.run_now(command, { view = false }, 2000)
    return result and pick(result) or {}
  end
end

local function each(list, field)
  return vim.tbl_map(function(item)
    return item[field]
  end, list)
end

local agents = from_server("apx.agents", function(known)
  return vim.list_extend(each(known.agents, "slug"), each(known.runtimes, "name"))
end)

local standing_notes = from_server("apx.notes", function(known)
  local standing = vim.tbl_filter(function(note)
    return note.status == "standing"
  end, known.notes)
  return each(standing, "id")
end)

local VALUES = {
  agent = agents,
  from = agents,
  to = agents,
  runtime = from_server("apx.agents", function(known)
    return each(known.runtimes, "name")
  end),
  channel = from_server("apx.channels", function(known)
    return known.channels
  end),
  session = from_server("apx.sessions", function(known)
    return each(known.sessions, "id")
  end),
  regex = { "true", "false" },
  scope = { "project", "global", "all" },
  since = DATES,
  ["until"] = DATES,
  follow = { "true", "false" },
  standing = { "true", "false" },
  note = standing_notes,
  replaces = standing_notes,
  kind = function()
    return require("apx.notes").kinds(server.wait(server.filters, 2000) or {})
  end,
  format = { "markdown", "json" },
}

local function values(field)
  local known = VALUES[field] or {}
  return type(known) == "function" and known() or known
end

local function typed(name, value)
  local is_switch = vim.deep_equal(VALUES[name], { "true", "false" })
  if is_switch and (value == "true" or value == "false") then
    return value == "true"
  end
  return name == "limit" and value:match("^%d+$") and tonumber(value) or value
end

local function options_of(subcommand, filters)
  return vim.list_extend(vim.list_slice(subcommand.options or {}), filters.arguments)
end

--- Options come first; the rest of the line is text, taken as typed. A channel may come anywhere.
local function parse(subcommand, line, filters)
  local arguments, rest = {}, {}
  while line ~= "" do
    local word, after = line:match("^(%S+)%s*(.*)")
    local name, value = word:match("^([%a_]+)=(.+)")
    if vim.list_contains(options_of(subcommand, filters), name) then
      arguments[name] = typed(name, value)
    elseif subcommand.text == "channel" then
      table.insert(rest, word)
    else
      table.insert(rest, line)
      break
    end
    line = after
  end
  return arguments, #rest > 0 and table.concat(rest, " ") or nil
end

local function choose_subcommand(given)
  local choices = vim.tbl_map(function(name)
    return { name = name, label = ("%-8s  %s"):format(name, subcommands[name].summary) }
  end, NAMES)
  require("apx.prompts").choose(choices, "Apx:", function(choice)
    M.run(vim.tbl_extend("force", given, { args = choice.name }))
  end)
end

function M.run(given)
  local name, bang, line = vim.trim(given.args):match("^([^%s!]*)(!?)%s*(.*)")
  local subcommand = subcommands[name]
  if name == "" then
    return choose_subcommand(given)
  elseif not subcommand then
    return require("apx.plain").run(name, line)
  end
  local place = project.current()
  local function run(filters)
    local arguments, text = parse(subcommand, line, filters)
    if text and not subcommand.text then
      return server.warn((":Apx %s does not take `%s`. See :help :Apx-%s."):format(name, text, name))
    elseif text then
      arguments[subcommand.text] = text
    end
    arguments.project = place
    subcommand.run(arguments, vim.tbl_extend("force", given, { bang = given.bang or bang == "!" }))
  end
  if subcommand.filters and line:find("=") then
    return server.filters(server.or_report(run))
  end
  run(NO_FILTERS)
end

local function candidates(subcommand, lead)
  local name, sign = lead:match("^(%a+)([=:])")
  if name and VALUES[name] then
    return vim.tbl_map(function(value)
      return name .. sign .. value
    end, values(name))
  end
  local filters = subcommand.filters and server.wait(server.filters, 2000) or NO_FILTERS
  local words = vim.tbl_map(function(option)
    return option .. "="
  end, options_of(subcommand, filters))
  if subcommand.text == "path" or subcommand.text == "folder" then
    return vim.list_extend(words, vim.fn.getcompletion(lead, "file"))
  end
  return vim.list_extend(
    words,
    subcommand == subcommands.search and filters.terms or values(subcommand.text)
  )
end

function M.complete(lead, line, cursor)
  local name = line:sub(1, cursor):match("Apx?!?%s+(%a+)!?%s")
  local words = not name and NAMES
    or subcommands[name] and candidates(subcommands[name], lead)
    or {}
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

return M
