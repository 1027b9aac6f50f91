"""Shell commands: any text is read, and a here-document is written as it stands."""

from apx_ls.log.steps import Step, read_step
from apx_ls.steps.checks import kinds_run
from apx_ls.steps.shell import may_rewrite, shell_writes
from fuzzing.diffs import PATCH
from fuzzing.stage import Stage


def seeds(stage: Stage) -> list[bytes]:
    commands = [
        "cd a && (cd b; cat > c.py <<-'E'\n\tx\n\tE\n) | tee -a d 2>&1 # e",
        f"cat <<E >p.diff\n{PATCH}E\ngit -C lib apply p.diff; patch -p1 < p.diff",
        "A=1 printf '%s\\n' a \"b\" >> c; echo -e 'a\\tb' | cat >| d; cat d > e; tee f <<< g",
        "mv a b c/ || git rm -r d & sed -i -e s/a/b/ f; cp a b; ruff check --fix",
        'git commit -m "$(cat <<\'E\'\nA "b"\nE\n)" && uv run pytest -q; npm.cmd run build',
        "powershell -Command \"& 'C:\\a b\\cargo.exe' test\"; bash -lc 'make lint'",
    ]
    return [command.encode() for command in commands]


def check(stage: Stage, data: bytes) -> None:
    text = data.decode(errors="replace")
    step = _step(text)
    kinds_run(step)
    may_rewrite(step)
    for _, write in shell_writes([step]):
        f"{write.path}{write.text}".encode()
    if "THE_END" not in text:
        ((_, write),) = shell_writes([_step(f"cat > a <<'THE_END'\n{text}\nTHE_END\n")])
        assert (write.path, write.text) == ("a", f"{text}\n"), "another text"


def _step(command: str) -> Step:
    return read_step({"tool": "Bash", "command": command, "result": ""}, 0)
