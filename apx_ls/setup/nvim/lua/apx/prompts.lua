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

--- Offer tables that have a `label`.
function M.choose(choices, prompt, next_step)
  local options = {
    prompt = prompt,
    format_item = function(choice)
      return choice.label
    end,
  }
  vim.ui.select(choices, options, function(choice)
    if choice then
      next_step(choice)
    end
  end)
end

return M
