-- Where a buffer is. Which project that is, only the server can say.

local M = {}

local answers = {}

--- Whether the buffer is a file on disk or a view, as opposed to a plugin's own.
function M.is_file(buffer)
  local name = vim.api.nvim_buf_get_name(buffer)
  return vim.bo[buffer].filetype == "apx"
    or vim.bo[buffer].buftype == "" and name ~= "" and not name:match("^%a[%w+.-]+://")
end

--- A path in the current buffer's project.
function M.current()
  return vim.b.apx_root or M.is_file(0) and vim.api.nvim_buf_get_name(0) or vim.fn.getcwd()
end

--- The root that the server last gave for a path or URI; failing that, the path.
function M.root(place)
  return answers[place] or place
end

--- Calls back with an error, or the root and whether the place lies in a project of its own.
function M.ask(client, place, callback)
  local params = { path = place, workingFolder = vim.fn.getcwd() }
  return client:request("apx/root", params, function(failure, answer)
    if failure then
      return callback(failure)
    end
    answers[place] = answer.root
    callback(nil, answer.root, answer.inside)
  end)
end

return M
