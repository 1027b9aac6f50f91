"""Installing the Neovim plugin, as a package in Neovim's data folder."""

import os
import re
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from apx_ls import __version__
from apx_ls.capture.readers.reader import home
from apx_ls.errors import ApxError
from apx_ls.setup.changes import Plan, server_command

_PLUGIN = Path(__file__).with_name("nvim")
_PACKAGE = "pack/apx-ls/start/apx-ls"
_RECORD = f"{_PACKAGE}/lua/apx/installed.lua"
_LOADER = "plugin/apx-ls.lua"
_SIGNATURE = "-- Written by `apx-ls setup nvim`"


def plan(site: Path | None, remove: bool) -> Plan:
    site = (site or _site_folder()).absolute()
    others = [
        path
        for path, signed in ((site / _PACKAGE, site / _RECORD), (site / _LOADER, site / _LOADER))
        if os.path.lexists(path)
        and not (signed.is_file() and _SIGNATURE.encode() in signed.read_bytes())
    ]
    if others and not remove:
        raise ApxError(
            f"{others[0]} was not written by apx-ls, so nothing was changed. "
            "Move it away, and run this again."
        )
    verb = "Delete" if remove else "Update" if (site / _RECORD).exists() else "Install"
    return Plan(
        "Neovim",
        {
            site / name: partial(_replaced, None if remove else content.decode())
            for name, content in _files().items()
            if not any((site / name).is_relative_to(other) for other in others)
        },
        summary=f"{verb} the plugin in {site / _PACKAGE}, and {site / _LOADER}, which loads it.",
        advice="Neovim's configuration was not touched. It needs one line, in init.lua:\n\n"
        '    vim.lsp.enable("apx_ls")\n\n'
        "Then try :Apx tail, :help apx or :checkhealth apx (Neovim 0.11 or later).",
        done=partial(_remove_empty_folders, site / "pack" / "apx-ls"),
    )


def _replaced(new: str | None, old: str | None) -> str | None:
    return new


def _remove_empty_folders(top: Path) -> None:
    for folder, _, _ in os.walk(top, topdown=False):
        with suppress(OSError):
            os.rmdir(folder)


def _site_folder() -> Path:
    """What Neovim calls `stdpath("data") .. "/site"`."""
    name = os.environ.get("NVIM_APPNAME") or "nvim"
    data = Path.home() / ".local" / "share"
    if sys.platform == "win32":
        name, data = f"{name}-data", home("LOCALAPPDATA", "AppData/Local")
    return Path(os.environ.get("XDG_DATA_HOME") or data) / name / "site"


def _files() -> dict[str, bytes]:
    command = ", ".join(map(_lua_string, server_command()))
    record = f'{_SIGNATURE}.\nreturn {{ version = "{__version__}", cmd = {{ {command} }} }}\n'
    loader = (
        f"{_SIGNATURE}: lazy.nvim hides packages, so this loads ours.\n"
        'local site = vim.fs.dirname(vim.fs.dirname(debug.getinfo(1, "S").source:sub(2)))\n'
        'if #vim.api.nvim_get_runtime_file("lsp/apx_ls.lua", false) == 0 then\n'
        f'  vim.opt.runtimepath:append(site .. "/{_PACKAGE}")\n'
        "end\n"
        f'dofile(site .. "/{_PACKAGE}/plugin/apx.lua")\n'
    )
    tags = sorted(
        re.findall(r"(?<!\S)\*(\S+)\*(?!\S)", (_PLUGIN / "doc/apx.txt").read_text("utf-8"))
    )
    # The record comes first: it marks the folder as ours, should the rest fail half-way.
    return {
        _RECORD: record.encode(),
        **{
            f"{_PACKAGE}/{file.relative_to(_PLUGIN).as_posix()}": file.read_bytes()
            for file in sorted(_PLUGIN.rglob("*"))
            if file.is_file()
        },
        f"{_PACKAGE}/doc/tags": "".join(f"{tag}\tapx.txt\t/*{tag}*\n" for tag in tags).encode(),
        _LOADER: loader.encode(),
    }


def _lua_string(text: str) -> str:
    plain = (
        chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03}" for b in os.fsencode(text)
    )
    return f'"{"".join(plain)}"'
