import os
import subprocess

import pytest

from support.sandbox import APX_LS


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_and_a_pipe_none(sandbox, variables, coloured):
    sandbox.log(
        {"reply": "Done.", "agent": "my_*agent*", "trace": [{"tool": "t", "command": "ls"}]}
    )
    screen, terminal = os.openpty()
    env = sandbox.env | variables
    subprocess.run([APX_LS, "messages", "tail"], stdout=terminal, cwd=sandbox.project, env=env)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert (b"\x1b[36m" in shown.read(4096)) == coloured
    piped = sandbox.run("messages", "tail").stdout
    assert "\x1b" not in piped and "\nmy_*agent* · " in piped
    assert piped.endswith("    Done.\n\n1 action\n- ✓ t ls\n")
