"""`apx-ls setup nvim`, beside a user's own files."""

import pytest

from support.neovim import ENABLE, Neovim, configure


def snapshot(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def test_it_says_what_it_changes_and_a_second_run_changes_nothing(sandbox):
    configure(sandbox, "vim.o.number = true\n")
    before = snapshot(sandbox.home)
    first = sandbox.run("setup", "nvim").stdout
    installed = snapshot(sandbox.home)
    assert before.items() < installed.items()
    package = sandbox.home / ".local/share/nvim/site/pack/apx-ls/start/apx-ls"
    for file in installed.keys() - before.keys():
        assert str(package if file.is_relative_to(package) else file) in first

    assert "Nothing changed" in sandbox.run("setup", "nvim").stdout
    assert snapshot(sandbox.home) == installed

    (package / "plugin" / "apx.lua").write_text("-- of an older release")
    assert "Update the plugin" in sandbox.run("setup", "nvim").stdout
    assert (package / "plugin/apx.lua").read_bytes() == installed[package / "plugin/apx.lua"][0]


@pytest.mark.parametrize("name", ["plugin/apx-ls.lua", "pack/apx-ls/start/apx-ls/plugin/apx.lua"])
def test_it_leaves_a_users_own_file_alone(sandbox, name):
    own = sandbox.home / ".local/share/nvim/site" / name
    own.parent.mkdir(parents=True)
    own.write_text("-- mine")
    before = snapshot(sandbox.home)
    done = sandbox.run("setup", "nvim", check=False)
    assert (done.returncode, "was not written by apx-ls" in done.stderr) == (1, True)
    assert snapshot(sandbox.home) == before


def test_it_loads_from_another_data_folder_when_a_plugin_manager_hides_packages(sandbox):
    sandbox.env["XDG_DATA_HOME"] = str(sandbox.folder / "données à moi")
    sandbox.run("setup", "nvim")
    with Neovim(sandbox, init="vim.o.packpath = vim.env.VIMRUNTIME\n" + ENABLE) as nvim:
        nvim.wait('#vim.lsp.get_clients({ name = "apx_ls" }) == 1')
        nvim.ex("Apx tail")
        nvim.see("Nothing is logged")
        assert nvim.value("vim.bo.syntax") == "apx"
