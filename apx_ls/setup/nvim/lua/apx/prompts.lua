-- Questions through `vim.ui`. One that is dismissed ends the command.

local M = {}

--- Ask for a field of `arguments`, unless it is there.
function M.input(arguments, field, prompt, next_step)
  if arguments[field] then
    return next_step()
  end
  vim.ui.input({ prompt = prompt }, function(text)
    if text and vim.trim(text) ~= "" then
      arguments[field] = text
      next_step()
    end
  end)
end

local function cut(text, width)
  text = vim.fn.slice(text, 0, width + 1)
  while vim.fn.strdisplaywidth(text) > width do
    text = vim.fn.slice(text, 0, -2) .. "…"
  end
  return text
end

--- A choice's `label` and any `detail`, in columns that leave a line room for its number.
function M.line(row)
  if not row.detail then
    return row.label
  end
  local half = math.max(math.floor(vim.o.columns / 2), 40) - 4
  local label = cut(row.label, half)
  return label .. (" "):rep(half - vim.fn.strdisplaywidth(label) + 2) .. cut(row.detail, half)
end

function M.choose(choices, prompt, next_step)
  vim.ui.select(choices, { prompt = prompt, format_item = M.line }, function(choice)
    if choice then
      next_step(choice)
    end
  end)
end

return M
