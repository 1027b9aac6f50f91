-- What a step, a turn or a conversation changed, in diff mode in a tab of its own.

local server = require("apx.server")

local M = {}

local function side(path, text)
  local buffer = vim.api.nvim_create_buf(false, true)
  local lines = vim.split(text:gsub("\n$", ""), "\n", { plain = true })
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  local options = vim.bo[buffer]
  options.bufhidden, options.modeline, options.modifiable = "wipe", false, false
  -- Only its colours: a file type would start plugins and servers on logged text.
  options.syntax = vim.filetype.match({ filename = path }) or ""
  vim.b[buffer].apx_diff = true
  return buffer
end

local function close()
  if not pcall(vim.cmd.tabclose) then
    vim.cmd("only | diffoff | enew")
  end
end

local function show(diff, number, windows)
  local file = diff.files[number]
  local place = #diff.files > 1 and ("  %d/%d, ]f for the next"):format(number, #diff.files) or ""
  local bars = {
    ("Before “%s”"):format(diff.title),
    ("%s +%d −%d%s"):format(file.path, file.added, file.removed, place),
  }
  vim.cmd("diffoff!")
  for at, text in ipairs({ file.before, file.after }) do
    local buffer = side(file.path, text)
    vim.api.nvim_win_set_buf(windows[at], buffer)
    vim.wo[windows[at]][0].winbar = bars[at]:gsub("%%", "%%%%")
    vim.api.nvim_win_call(windows[at], vim.cmd.diffthis)
    vim.keymap.set("n", "q", close, { buffer = buffer, desc = "Close the diff" })
    for keys, step in pairs({ ["]f"] = 1, ["[f"] = -1 }) do
      vim.keymap.set("n", keys, function()
        if vim.iter(windows):all(vim.api.nvim_win_is_valid) then
          show(diff, (number - 1 + step) % #diff.files + 1, windows)
        end
      end, { buffer = buffer, desc = "Show another file of the diff" })
    end
  end
  vim.cmd("silent! normal! gg]c[c")
  local notices = vim.list_extend(vim.list_slice(diff.notices), file.remarks)
  if #notices > 0 then
    server.warn(table.concat(notices, " "):sub(1, vim.v.echospace))
  end
end

function M.open(arguments)
  local asked = vim.tbl_extend("force", arguments, { sides = true, view = false })
  server.run("apx.diff", asked, function(diff)
    diff.notices = vim.tbl_map(function(gap)
      return ("Incomplete: %s."):format(gap)
    end, diff.incomplete)
    if #diff.files == 0 then
      return server.say(table.concat({ "No edit is recorded.", diff.notices[1] }, " "))
    end
    vim.cmd("tab split")
    local left = vim.api.nvim_get_current_win()
    vim.cmd("rightbelow vsplit")
    show(diff, 1, { left, vim.api.nvim_get_current_win() })
  end)
end

return M
