"""A fresh copy of the sources: `scripts/start`, the wheel, and pip's install from git."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.neovim import Neovim, configure, main_job
from support.peers import ROOT, program
from support.terminal import Terminal


def pip_environment(sandbox):
    """The sandbox's, and the way to this machine's package index."""
    listed = run(sys.executable, "-m", "pip", "config", "list")
    settings = (line.split("=", 1) for line in listed.splitlines())
    pip = {
        "PIP_" + name.split(".")[1].upper().replace("-", "_"): value.strip("'")
        for name, value in settings
    }
    network = {n: v for n, v in os.environ.items() if n.upper().endswith(("_PROXY", "CERT_FILE"))}
    # pip reads "0" here as `--no-compile`.
    return {**sandbox.env, **network, **pip, "PATH": os.defpath, "PIP_NO_COMPILE": "0"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def checkout(sandbox):
    """What a clone would hold, were everything committed."""
    copy = sandbox.folder / "a clone"
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_the_main_job_in_neovim(sandbox, checkout, source):
    env, venv = pip_environment(sandbox), sandbox.folder / "venv"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", checkout, env=env)
        (package,) = checkout.glob("dist/*.whl")
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
            run(*git, *step, cwd=checkout, env=env)
        package = f"git+{checkout.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    python = venv / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", package, env=env)
    shutil.rmtree(checkout)
    # The libraries are borrowed, for speed. The test of scripts/start installs the declared ones.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert str(venv) in run(python, "-Pc", "import apx_ls; print(apx_ls.__file__)", env=env)

    sandbox.env["PATH"] = os.defpath
    run(venv / "bin" / "apx-ls", "setup", "nvim", env=sandbox.env)
    with Neovim(sandbox) as nvim:
        main_job(sandbox, nvim)
        assert nvim.value("vim.lsp.config.apx_ls.cmd[1]") == str(venv / "bin" / "apx-ls")


def test_start_on_a_fresh_machine(sandbox, checkout):
    """One test, since its steps share one slow install."""
    start = [sys.executable, checkout / "scripts" / "start"]
    env = pip_environment(sandbox) | {"TMPDIR": str(sandbox.folder)}

    printed = run(*start, env=env, stdin=subprocess.DEVNULL)
    log, tail, why, diff, recall, search, note, brief, digest = printed.split("▶ ")[1:]
    assert "A large discount" in why and "+    return max(subtotal - discount, 0)" in diff
    assert "never pays the customer" in recall
    assert "Money is kept in cents" in brief and "Left unfinished" in digest
    assert '"channel": "exec"' in log
    assert "**1 action, 1 failed**" in tail and "Should prices be floats?" in tail
    assert "1 hit." in search
    assert "## Money is kept in cents" in note and "Keep money in whole cents" in note
    assert not sandbox.apx_home.exists()

    sandbox.log({"prompt": "A turn of my own", "reply": "Its reply."})
    printed = run(*start, sandbox.project, env=env, stdin=subprocess.DEVNULL)
    assert "A turn of my own" in printed and "Installing" not in printed
    assert (len(sandbox.rows()), sandbox.notes_text()) == (2, "")

    sandbox.env["TMPDIR"] = str(sandbox.folder)
    sandbox.env["PATH"] = f"{Path(program('nvim')).parent}{os.pathsep}{os.defpath}"
    with Terminal(sandbox, *start) as nvim:
        nvim.see("Fixed, and the tests pass.", "1 action, 1 failed", "claims checked work")
        nvim.enter(":qa")
        nvim.see("setup nvim")

    sandbox.settings("[capture]\nenabled = false\n")
    configure(sandbox, 'vim.o.statusline = "my own status line"')
    helix_settings = sandbox.home / ".config" / "helix" / "config.toml"
    helix_settings.parent.mkdir()
    helix_settings.write_text('editor.statusline.mode.normal = "MINE"')
    own = sorted(sandbox.home.glob(".config/**/*"))
    with Terminal(sandbox, *start, sandbox.project) as nvim:
        nvim.see("Its reply.", "my own status line")
        nvim.enter(":qa")
        nvim.see("setup nvim")
    with Terminal(sandbox, *start, sandbox.project, "--editor", "helix") as helix:
        helix.see("Its reply.", "MINE")
        helix.wait_for_server_in_helix()
        helix.enter(':lsp-workspace-command apx.search "own"')
        helix.see("1 hit.")
        helix.enter(":qa")
        helix.see("setup helix")
    assert sorted(sandbox.home.glob(".config/**/*")) == own
    assert not (sandbox.home / ".local/share/nvim/site").exists()
