"""Installing the VS Code extension: as a release's wheel carries it, or built from its sources."""

import hashlib
import io
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from apx_ls.errors import ApxError
from apx_ls.home.paths import machine_state
from apx_ls.home.private import replace_file
from apx_ls.setup.changes import Plan, PlanStep

EDITORS = (
    "code",
    "code-insiders",
    "codium",
    "code-server",
    "cursor",
    "windsurf",
    "kiro",
    "positron",
    "antigravity",
    "trae",
)
_EXTENSION = "apx-ls.apx-ls"

_HERE = Path(__file__).parent
_CHECKOUT = _HERE.parents[1]
_BUILT = ("node_modules", "dist", "server")


def editors() -> dict[str, str]:
    """VS Code and its forks on PATH."""
    return {name: found for name in EDITORS if (found := shutil.which(name))}


def plan(remove: bool) -> Plan:
    if not (found := editors()):
        raise ApxError(
            f"None of {', '.join(EDITORS)} is on PATH. In VS Code, run "
            "\"Shell Command: Install 'code' command in PATH\", then try again."
        )
    steps, names = [], []
    for name, editor in found.items():
        try:
            has_it = _EXTENSION in _run([editor, "--list-extensions"], Path.home()).lower().split()
        except ApxError:
            if len(found) == 1 and not remove:
                raise
            continue  # Another program of that name, such as the `cursor` of Cursor's CLI.
        install = partial(_install, editor)
        uninstall = partial(_run, [editor, "--uninstall-extension", _EXTENSION], Path.home())
        if not remove:
            text = f"{'Update' if has_it else 'Install'} the APX extension in {name}."
            steps.append(PlanStep(text, install, str if has_it else uninstall))
        elif has_it:
            steps.append(PlanStep(f"Uninstall the APX extension from {name}.", uninstall, install))
        names += [name] * (has_it or not remove)
    if not (steps or remove):
        raise ApxError(f"`--list-extensions` fails for each of {', '.join(found)}.")
    advice = (
        f"Installed the APX extension in {', '.join(names)}. No settings were changed.\n"
        'Reload any open window, then type "APX:" in the command palette.'
    )
    return Plan(", ".join(names), {}, tuple(steps), advice=advice)


def _install(editor: str) -> None:
    package = _package()
    _run([editor, "--install-extension", str(package), "--force"], package.parent)


def build(server: dict[str, bytes], scripts: Sequence[str] = ("package",)) -> bytes:
    """A .vsix whose `server` folder holds these files. The sources stay as they are."""
    npm = shutil.which("npm")
    if npm is None:
        raise ApxError(
            "This apx-ls came from source, such as a git URL, so building its VS Code extension "
            "needs npm. Install Node.js 20 or later and try again, or install a release's wheel, "
            "which carries the finished extension."
        )
    with tempfile.TemporaryDirectory(prefix="apx-ls-vsix-") as scratch:
        folder = Path(scratch)
        files = _sources() | {f"server/{name}": data for name, data in server.items()}
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        _run([npm, "ci", "--ignore-scripts", "--include=dev", "--prefer-offline"], folder)
        for script in scripts:
            _run([npm, "run", script], folder)
        return (folder / "dist" / "apx-ls.vsix").read_bytes()


def with_server(package: bytes, server: dict[str, bytes]) -> bytes:
    """A copy of a .vsix, with these files in its `server` folder."""
    added = {f"extension/server/{name}": data for name, data in server.items()}
    copy = io.BytesIO()
    with ZipFile(io.BytesIO(package)) as old, ZipFile(copy, "w", ZIP_DEFLATED) as new:
        for name, data in ({name: old.read(name) for name in old.namelist()} | added).items():
            new.writestr(name, data)
    return copy.getvalue()


def _package() -> Path:
    """A .vsix that knows where this apx-ls is, since the editor's PATH may not."""
    # A checkout's own may be older than its sources, so there it is only the last resort.
    made = [
        _HERE / "apx-ls.vsix",
        *[_CHECKOUT / "dist" / "apx-ls.vsix"] * (not shutil.which("npm")),
    ]
    finished = next((path.read_bytes() for path in made if path.is_file()), None)
    folders = [sysconfig.get_path("scripts"), os.path.dirname(os.path.abspath(sys.argv[0]))]
    server = {"path.txt": (shutil.which("apx-ls", path=os.pathsep.join(folders)) or "").encode()}
    digest = hashlib.sha256(repr((finished or _sources(), server)).encode()).hexdigest()[:12]
    target = machine_state() / f"apx-ls-{digest}.vsix"
    if not target.is_file():
        for older in target.parent.glob("apx-ls-*.vsix"):
            older.unlink()
        replace_file(target, with_server(finished, server) if finished else build(server))
    return target


def _sources() -> dict[str, bytes]:
    """A wheel has them beside this file, and a checkout at its top."""
    shipped = _HERE / "client-vscode"
    top = shipped if shipped.is_dir() else _CHECKOUT / "client-vscode"
    parts = [part for part in top.iterdir() if part.name not in _BUILT]
    files = sorted(file for part in parts for file in (part, *part.rglob("*")) if file.is_file())
    return {file.relative_to(top).as_posix(): file.read_bytes() for file in files}


def _run(command: list[str], folder: Path) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise ApxError(f"`{' '.join(command)}` failed:\n{done.stdout[-4000:].strip()}")
    return done.stdout
