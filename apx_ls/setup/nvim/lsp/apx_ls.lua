-- The configuration that `vim.lsp.enable("apx_ls")` finds.

local has_setup, installed = pcall(require, "apx.installed")

local function lazily(module, name)
  return function(...)
    return require(module)[name](...)
  end
end

local function action(module, name)
  return function(command)
    require("apx.windows").end_selection()
    require(module)[name](command.arguments[1])
  end
end

return {
  cmd = has_setup and installed.cmd or { "apx-ls", "--stdio" },
  root_dir = lazily("apx.clients", "offer_root"),
  reuse_client = function(client, config)
    return client.name == config.name and not client:is_stopped()
  end,
  init_options = { plugin = true },
  -- Neovim's own columns, so that the plugin converts none.
  capabilities = { general = { positionEncodings = { "utf-8" } } },
  get_language_id = function(_, filetype)
    return filetype == "apx" and "markdown" or filetype
  end,
  on_exit = lazily("apx.server", "on_exit"),
  commands = {
    ["apx.saveNote"] = action("apx.notes", "save"),
    ["apx.editNote"] = action("apx.notes", "edit"),
    ["apx.diff"] = action("apx.diffs", "open"),
    ["apx.resume"] = action("apx.resuming", "resume"),
    ["apx.ask"] = action("apx.asking", "ask"),
  },
  handlers = {
    ["window/showDocument"] = lazily("apx.windows", "on_show_document"),
    ["window/showMessage"] = lazily("apx.notices", "on_show_message"),
    ["window/showMessageRequest"] = lazily("apx.permissions", "on_request"),
    ["apx/viewChanged"] = lazily("apx.following", "on_view_changed"),
    ["apx/forgot"] = lazily("apx.forgetting", "on_forgot"),
    ["apx/logChanged"] = lazily("apx.lenses", "on_log_changed"),
    ["apx/status"] = lazily("apx.server", "on_status"),
  },
}
