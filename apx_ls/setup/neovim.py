"""Installing the Neovim plugin, as a package in Neovim's data folder."""

import os
import re
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from apx_ls import __version__
from apx_ls.errors import ApxError
from apx_ls.setup.changes import Plan, server_command

PLUGIN = Path(__file__).with_name("nvim")
PACKAGE = "pack/apx-ls/start/apx-ls"
RECORD = f"{PACKAGE}/lua/apx/installed.lua"
LOADER = "plugin/apx-ls.lua"
SIGNATURE = "-- Written by `apx-ls setup nvim`"


def plan(site: Path | None, remove: bool) -> Plan:
    site = (site or _site_folder()).absolute()
    others = [
        path
        for path, signed in ((site / PACKAGE, site / RECORD), (site / LOADER, site / LOADER))
        if os.path.lexists(path)
        and not (signed.is_file() and SIGNATURE.encode() in signed.read_bytes())
    ]
    if others and not remove:
        raise ApxError(
            f"{others[0]} was not written by apx-ls, so nothing was changed. "
            "Move it away, and run this again."
        )
    verb = "Delete" if remove else "Update" if (site / RECORD).exists() else "Install"
    return Plan(
        "Neovim",
        {
            site / name: partial(_replaced, None if remove else content.decode())
            for name, content in _files().items()
            if not any((site / name).is_relative_to(other) for other in others)
        },
        summary=f"{verb} the plugin in {site / PACKAGE}, and {site / LOADER}, which loads it.",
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
        name, data = f"{name}-data", Path(os.environ["LOCALAPPDATA"])
    return Path(os.environ.get("XDG_DATA_HOME") or data) / name / "site"


def _files() -> dict[str, bytes]:
    command = ", ".join(map(_lua_string, server_command()))
    record = f'{SIGNATURE}.\nreturn {{ version = "{__version__}", cmd = {{ {command} }} }}\n'
    loader = (
        f"{SIGNATURE}: lazy.nvim hides packages, so this loads ours.\n"
        'local site = vim.fs.dirname(vim.fs.dirname(debug.getinfo(1, "S").source:sub(2)))\n'
        'if #vim.api.nvim_get_runtime_file("lsp/apx_ls.lua", false) == 0 then\n'
        f'  vim.opt.runtimepath:append(site .. "/{PACKAGE}")\n'
        "end\n"
        f'dofile(site .. "/{PACKAGE}/plugin/apx.lua")\n'
    )
    tags = sorted(
        re.findall(r"(?<!\S)\*(\S+)\*(?!\S)", (PLUGIN / "doc/apx.txt").read_text("utf-8"))
    )
    # The record comes first: it marks the folder as ours, should the rest fail half-way.
    return {
        RECORD: record.encode(),
        **{
            f"{PACKAGE}/{file.relative_to(PLUGIN).as_posix()}": file.read_bytes()
            for file in sorted(PLUGIN.rglob("*"))
            if file.is_file()
        },
        f"{PACKAGE}/doc/tags": "".join(f"{tag}\tapx.txt\t/*{tag}*\n" for tag in tags).encode(),
        LOADER: loader.encode(),
    }


def _lua_string(text: str) -> str:
    plain = (
        chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03}" for b in os.fsencode(text)
    )
    return f'"{"".join(plain)}"'
