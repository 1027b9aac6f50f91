-- Keeping a followed view current, without moving the text under its reader.

local M = {}

function M.is_live(buffer)
  return require("apx.view").kind(buffer) == "live"
end

local function is_selecting(buffer)
  return buffer == vim.api.nvim_get_current_buf() and vim.fn.mode():match("^[vVsS\22\19]")
end

local function is_at_end(window)
  return vim.api.nvim_win_call(window, function()
    return math.max(vim.fn.line("."), vim.fn.foldclosedend(".")) == vim.fn.line("$")
  end)
end

function M.to_end(window)
  vim.api.nvim_win_call(window, function()
    vim.api.nvim_win_set_cursor(0, { vim.fn.line("$"), 0 })
  end)
end

--- Lenses come after the text, and push the cursor of a window that is not current out of sight.
local function keep_end_in_sight(window)
  local is_other = vim.api.nvim_win_is_valid(window) and window ~= vim.api.nvim_get_current_win()
  if is_other and is_at_end(window) then
    vim.api.nvim_win_call(window, function()
      local last = vim.fn.foldclosed("$") > 0 and vim.fn.foldclosed("$") or vim.fn.line("$")
      if vim.fn.line("w$") < last and vim.fn.line("w0") < last then
        vim.cmd("normal! zb")
      end
    end)
  end
end

vim.api.nvim_set_decoration_provider(vim.api.nvim_create_namespace("apx.following"), {
  on_win = function(_, window, buffer)
    if vim.b[buffer].apx_last then
      vim.schedule_wrap(keep_end_in_sight)(window)
    end
    return false
  end,
})

local function text_of(lines)
  return table.concat(lines, "\n") .. "\n"
end

--- Counts the messages after the last one that was there before.
local function note_arrivals(buffer, lines)
  local ids = vim.iter(lines):map(require("apx.view").id_in):totable()
  local last, unseen = vim.b[buffer].apx_last, vim.b[buffer].apx_unseen or 0
  vim.b[buffer].apx_unseen = last and unseen + #ids - (vim.fn.index(ids, last) + 1) or 0
  vim.b[buffer].apx_last = ids[#ids] or ""
end

--- For the window that a status line or window bar is drawn for.
function M.state()
  local buffer, unseen = vim.api.nvim_get_current_buf(), vim.b.apx_unseen or 0
  local selecting = tonumber(vim.g.actual_curbuf or buffer) == buffer and is_selecting(buffer)
  if is_at_end(0) and not selecting then
    vim.b.apx_unseen = 0
    return M.is_live(buffer) and "Following" or ""
  end
  local news = unseen > 0 and ("%d new message%s · "):format(unseen, unseen == 1 and "" or "s")
  if M.is_live(buffer) then
    return "Paused · " .. (news or "") .. (selecting and "Esc G resumes" or "G resumes")
  end
  return news and news .. "G goes there" or ""
end

--- Replace only the lines that differ from the file, so that windows stay on their text.
function M.refresh(buffer)
  if not vim.api.nvim_buf_is_loaded(buffer) then
    return
  end
  local readable, new = pcall(vim.fn.readfile, vim.api.nvim_buf_get_name(buffer))
  local old = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  if not readable or vim.deep_equal(old, new) then
    return
  end
  note_arrivals(buffer, new)
  if is_selecting(buffer) then
    return vim.cmd("redrawstatus!")
  end
  local diff = vim.text.diff or vim.diff
  local hunks = diff(text_of(old), text_of(new), { result_type = "indices" })
  local grows = vim.list_contains({ "live", "chat" }, require("apx.view").kind(buffer))
  local followers = grows and vim.tbl_filter(is_at_end, vim.fn.win_findbuf(buffer)) or {}
  vim.bo[buffer].modifiable = true
  for hunk in vim.iter(hunks):rev() do
    local at, removed, from, added = unpack(hunk)
    local first = removed == 0 and at or at - 1
    local lines = vim.list_slice(new, from, from + added - 1)
    vim.api.nvim_buf_set_lines(buffer, first, first + removed, true, lines)
  end
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].modified = false
  vim.tbl_map(M.to_end, followers)
  vim.cmd("redrawstatus!")
  require("apx.lenses").refresh_buffer(buffer)
  require("apx.decorations").refresh(buffer)
end

function M.on_view_changed(_, params)
  local path = vim.uv.fs_realpath(vim.uri_to_fname(params.uri))
  if not path then
    return require("apx.windows").close_deleted()
  end
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.uv.fs_realpath(vim.api.nvim_buf_get_name(buffer)) == path then
      M.refresh(buffer)
    end
  end
end

--- Decorate once the server has the view, and catch up when a selection ends.
function M.watch(buffer)
  local group = vim.api.nvim_create_augroup("apx.following." .. buffer, {})
  note_arrivals(buffer, vim.api.nvim_buf_get_lines(buffer, 0, -1, true))
  local function decorate()
    vim.schedule_wrap(require("apx.decorations").refresh)(buffer)
  end
  decorate()
  vim.api.nvim_create_autocmd("LspAttach", { group = group, buffer = buffer, callback = decorate })
  vim.api.nvim_create_autocmd("ModeChanged", {
    group = group,
    buffer = buffer,
    callback = function()
      if vim.v.event.old_mode:match("^[vVsS\22\19]") then
        vim.schedule(function()
          M.refresh(buffer)
        end)
      end
    end,
  })
end

return M
