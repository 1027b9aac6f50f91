"""How the command line is read, and what a quick command may import."""

import json

import pytest

from apx_ls.cli.main import SUBCOMMANDS, apx_ls
from apx_ls.cli.parser import dispatch
from support.rows import bodies


@pytest.fixture
def run(inside, capsys, monkeypatch):
    monkeypatch.chdir(inside.project)

    def run(line):
        dispatch(apx_ls, "apx-ls", line.split())
        return capsys.readouterr().out

    return run


def test_flags_are_read_in_every_usual_form(inside, run):
    turns = ["rm --force", "find -name", "pass --json"]
    inside.run("log", stdin="".join(json.dumps({"prompt": each}) + "\n" for each in turns))
    for line, expected in {
        "tail --json -n1": turns[2:],
        "tail --json -n 2": turns[1:],
        "messages tail --limit=1 --json": turns[2:],
        "tail --global --json": [],
        "search --force --json": turns[:1],
        "search --json find -n5 -name": turns[1:2],
        "messages search --json -- --json": turns[2:],
    }.items():
        assert bodies(map(json.loads, run(line).splitlines())) == expected, line


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("serch", "No such command: serch. Did you mean search?"),
        ("tail --jsno", "No such option: --jsno. Did you mean --json?"),
        ("tail -n", "-n needs a value"),
        ("tail -fnx", "-n: 'x' is not a whole number"),
        ("tail --json=1", "--json takes no value"),
        ("tail --scope mine", "'mine' is not one of project, global, all"),
        ("tail more", "Unexpected argument: more"),
        ("history builder", "TO is missing"),
        ("setup --yes vscode", "Put the options after `vscode`"),
    ],
)
def test_a_wrong_command_line_is_refused_with_its_cause(run, capsys, line, cause):
    with pytest.raises(SystemExit, match="2"):
        run(line)
    assert cause in capsys.readouterr().err


def test_every_subcommand_has_help(run):
    for name in (name for listed in SUBCOMMANDS.values() for name in listed):
        assert f"\n  {name} " in run("--help")
        assert run(f"{name} -h").startswith(f"Usage: apx-ls {name} [OPTIONS]")


def test_quick_commands_import_nothing_slow(sandbox):
    sandbox.settings('[capture]\nskip = ["codex"]\n[prices.m]\ninput = 1\noutput = 2')
    sandbox.run("log", stdin='{"prompt": "Why cents?", "reply": "Floats round."}')
    sandbox.run("note", "Keep cents.")
    for warming in ("capture", "brief"):
        sandbox.run(warming)
    sandbox.env["PYTHONPROFILEIMPORTTIME"] = "1"
    for line in (
        "search cents",
        "tail",
        "brief",
        "hook codex session-start",
        "hook codex turn-end",
    ):
        done = sandbox.run(*line.split(), stdin="{}")
        imported = {each.rpartition("|")[2].strip() for each in done.stderr.splitlines()}
        assert "apx_ls.cli.main" in imported and ("cents" in done.stdout or "turn-end" in line)
        assert not imported & {"click", "attr", "cattrs", "asyncio", "filelock"}, line
        assert line in ("search cents", "tail") or "orjson" not in imported, line
