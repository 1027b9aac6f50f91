"""Programs written against a release keep working: its names import, and take its arguments."""

import re
import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

from support.signatures import parameters


def fault(line):
    module, name, listed = re.fullmatch(r"(.+):([\w.]+)(?:\((.*)\))?", line).groups()
    try:
        value = reduce(getattr, name.split("."), import_module(module))
    except (ImportError, AttributeError) as error:
        return str(error)
    if listed is None:
        return None
    old, new = listed.split(", ") if listed else [], parameters(value) or []
    for at, each in enumerate(old):
        offered = new if each[0] == "*" else new[at : at + 1]
        forms = {each, f"{each}=", each.lstrip("*"), f"{each.lstrip('*')}="}
        if forms.isdisjoint(offered):
            return f"{each} is not taken as it was: {new}"
    known = {each.strip("*=") for each in old}
    required = [each for each in new if re.fullmatch(r"\*?\w+", each)]
    return next((f"{each} is required" for each in required if each.strip("*") not in known), None)


def test_every_released_name_imports_by_its_old_path_and_takes_its_parameters():
    lines = Path(__file__).with_name("released.txt").read_text().splitlines()
    assert {line: found for line in lines if (found := fault(line))} == {}


def test_the_table_of_moved_names_is_not_loaded_at_start_up(sandbox):
    command = [sys.executable, "-v", "-m", "apx_ls", "messages", "tail"]
    done = subprocess.run(
        command, cwd=sandbox.project, env=sandbox.env, capture_output=True, text=True, check=True
    )
    assert "apx_ls.commands.tail" in done.stderr
    assert "apx_ls.moved" not in done.stderr
