-- `:checkhealth apx`

local clients = require("apx.clients")

local M = {}

function M.check()
  local health = vim.health
  health.start("apx-ls")
  if clients.enabled() then
    health.ok("apx_ls is enabled")
  else
    health.warn("apx_ls starts only with :Apx", 'Add vim.lsp.enable("apx_ls") to init.lua.')
  end
  if clients.problem() then
    return health.error("Neovim " .. clients.problem())
  end

  -- The report is in a buffer of its own by now, so ask about the one that the user came from.
  local project, origin = require("apx.project"), vim.fn.bufnr("#")
  local root = vim.api.nvim_buf_call(origin > 0 and origin or 0, project.current)
  local result, failure =
    require("apx.server").run_now("apx.doctor", { project = root, view = false }, 30000)
  if not result then
    return health.error(failure, "The server's own messages are in " .. vim.lsp.log.get_filename())
  end

  local running = vim.lsp.get_clients({ name = "apx_ls" })[1].server_info.version
  local has_setup, installed = pcall(require, "apx.installed")
  if has_setup and installed.version ~= running then
    local versions = ("The plugin is from apx-ls %s, and the server is %s"):format(
      installed.version,
      running
    )
    health.warn(versions, "Run `apx-ls setup nvim`, and restart Neovim.")
  else
    health.ok("The server answers: apx-ls " .. running)
  end

  for _, line in ipairs(result.report) do
    if line:match("^%S") then
      health.start(line)
    elseif line:match("%S") then
      health.info(vim.trim(line))
    end
  end
end

return M
