-- Folds read from a view's own lines. The server's come late, and would move the text in sight.

local M = {}

local function is_step(line)
  return line:match("^[->] ") or line:match("^  %- ")
end

--- For 'foldexpr': a message is level 1, and the steps under a count of actions are level 2.
function M.level(number)
  local line = vim.fn.getline(number)
  if line:match("^## ") then
    return ">1"
  elseif line:match("^# ") or line == "---" then
    return 0
  elseif line:match("^>? ?%*%*%d") and is_step(vim.fn.getline(number + 1)) then
    return ">2"
  end
  return is_step(line) and "=" or 1
end

return M
