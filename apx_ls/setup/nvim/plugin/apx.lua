-- The `:Apx` command, and the events that bring the rest of the plugin in.

if vim.g.loaded_apx then
  return
end
vim.g.loaded_apx = true
if vim.fn.has("nvim-0.11") == 0 then
  return vim.notify("apx-ls needs Neovim 0.11 or later.", vim.log.levels.WARN)
end

vim.filetype.add({ pattern = { [".*%.apx%.md"] = { "apx", { priority = 10 } } } })

vim.api.nvim_create_user_command("Apx", function(given)
  require("apx.command").run(given)
end, {
  desc = "The log of what your coding agents did",
  nargs = "*",
  range = true,
  bang = true,
  complete = function(...)
    return require("apx.command").complete(...)
  end,
})

local group = vim.api.nvim_create_augroup("apx", {})

local function on(events, pattern, callback)
  vim.api.nvim_create_autocmd(events, {
    group = group,
    pattern = pattern,
    callback = function(event)
      callback(event)
    end,
  })
end

-- Before the file is read: logged text could hold a modeline, and needs no copy elsewhere.
on("BufReadPre", "*.apx.md", function(event)
  local options = vim.bo[event.buf]
  options.modeline, options.swapfile, options.undofile = false, false, false
end)

on("LspAttach", "*", function(event)
  local client = vim.lsp.get_client_by_id(event.data.client_id)
  if client and client.name == "apx_ls" then
    require("apx.lenses").refresh(client, event.buf)
    -- A bare "H" in the margin would not say that a reply's claim has nothing behind it.
    if not (vim.diagnostic.config().virtual_text or vim.diagnostic.config().virtual_lines) then
      vim.diagnostic.config({ virtual_text = true }, vim.lsp.diagnostic.get_namespace(client.id))
    end
  end
end)

-- Neovim 0.11 drops a lens when its line changes, and does not ask again.
on({ "BufWritePost", "FileChangedShellPost" }, "*", function(event)
  require("apx.lenses").refresh_buffer(event.buf)
end)

on({ "BufEnter", "FileType" }, "*", function()
  vim.schedule(require("apx.scratch").attach_to_chat)
end)

on("ModeChanged", "*:[vV\22]", function()
  require("apx.scratch").attach()
end)

-- Agents' turns are captured from the start, also while no file is open.
vim.schedule(function()
  require("apx.clients").start_in_working_folder()
end)
