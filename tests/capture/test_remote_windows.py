"""Copilot Chat in WSL and SSH windows, whose files stay on the computer that shows them."""

import os

import pytest
from capture import samples
from capture.reading import capture
from capture.samples import write

from apx_ls.apc.project import open_project
from apx_ls.capture.health import describe
from apx_ls.home.settings import load_settings


def said_by_doctor(sandbox):
    return "\n".join(describe(open_project(sandbox.project), load_settings()))


@pytest.mark.skipif(os.name == "nt", reason="runs inside WSL, or on a Linux server")
@pytest.mark.parametrize(
    ("user", "host", "ours"),
    [
        ("../c/Users/me/AppData/Roaming/Code/User", "vscode-remote://wsl%2Bubuntu", True),
        ("../c/Users/me/AppData/Roaming/Code/User", "file://wsl.localhost/Ubuntu", True),
        ("../c/Users/me/AppData/Roaming/Code/User", "vscode-remote://wsl%2Bdebian", False),
        ("../c/Users/you/AppData/Roaming/Code/User", "vscode-remote://wsl%2Bubuntu", False),
        (".config/Code/User", "vscode-remote://ssh-remote%2Bbuild", False),
        (".config/Code/User", "file://build", False),
        (".vscode-server/data/User", "vscode-remote://ssh-remote%2Bbuild", True),
    ],
)
def test_the_host_is_part_of_a_folders_identity(inside, user, host, ours):
    os.environ["WSL_DISTRO_NAME"] = "Ubuntu"
    os.environ["PATH"] += f":{inside.home.parent}/c/Users/me/AppData/Local/Microsoft/WindowsApps"
    path, records = samples.copilot(inside, user)
    write(path, records)
    write(path.parents[1] / "workspace.json", [{"folder": host + inside.project.as_posix()}])
    assert capture(inside) == (4 if ours else 0)


def test_doctor_says_why_chats_are_out_of_reach(inside):
    assert "VS Code keeps" not in said_by_doctor(inside)
    (inside.home / ".vscode-server").mkdir()
    assert "copilot: VS Code keeps the chats of an SSH" in said_by_doctor(inside)
    os.environ["WSL_DISTRO_NAME"] = "Ubuntu"
    assert "Set APPDATA" in said_by_doctor(inside)
