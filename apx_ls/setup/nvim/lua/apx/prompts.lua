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

--- A choice's `label` and any `detail`. Labels have one width, so that their details line up.
function M.line(row)
  if not row.detail then
    return row.label
  end
  local width, label = math.max(math.floor(vim.o.columns * 0.45), 40), row.label
  while vim.fn.strdisplaywidth(label) > width do
    label = vim.fn.slice(label, 0, -2) .. "…"
  end
  return label .. (" "):rep(width - vim.fn.strdisplaywidth(label) + 2) .. row.detail
end

function M.choose(choices, prompt, next_step)
  vim.ui.select(choices, { prompt = prompt, format_item = M.line }, function(choice)
    if choice then
      next_step(choice)
    end
  end)
end

return M
