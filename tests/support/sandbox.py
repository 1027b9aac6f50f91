"""A scratch home, a project in it, and the product run there with a cleared environment."""

import json
import os
import shutil
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest

from support import peers

BIN = Path(sysconfig.get_path("scripts"))
APX_LS = shutil.which("apx-ls", path=str(BIN))


class Sandbox:
    def __init__(self, folder):
        self.folder = folder.resolve()
        self.home = self.folder / "home"
        self.apx_home = self.home / ".apx"
        self.project = self.folder / "my café"
        self.home.mkdir()
        (self.project / ".git").mkdir(parents=True)
        self.env = {
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "APX_HOME": str(self.apx_home),
            "PATH": f"{BIN}{os.pathsep}{os.defpath}",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "APX_LS_NO_DAILY_CAPTURE": "1",  # It would outlive the test.
            "KF_RULE_CACHE_DIR": str(peers.SECRET_RULES),
            **{name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ},
        }

    def run(self, *arguments, stdin="", cwd=None, check=True):
        done = subprocess.run(
            [APX_LS, *map(str, arguments)],
            input=stdin,
            cwd=cwd or self.project,
            env=self.env,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert not check or done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        lines = self.run(*arguments, "--json", **options).stdout.split("\n")
        return [json.loads(line) for line in lines if line]

    def log(self, *turns, **options):
        return self.json("log", stdin="".join(json.dumps(t) + "\n" for t in turns), **options)

    def tail(self, *arguments, **options):
        return self.json("messages", "tail", "-n", "10000", *arguments, **options)

    def settings(self, text):
        self.apx_home.mkdir(exist_ok=True)
        (self.apx_home / "apx-ls.toml").write_bytes(text.encode())

    def rows(self):
        """Every row on disk, as stored."""
        files = sorted(self.apx_home.glob("projects/*/messages/*.jsonl"))
        files += sorted(self.apx_home.glob("messages/*/*.jsonl"))
        lines = [line for file in files for line in file.read_bytes().split(b"\n")]
        return [json.loads(line) for line in lines if line.strip()]

    def notes_text(self):
        files = sorted(self.project.glob(".apc/notes/*.md"))
        return "".join(file.read_bytes().decode() for file in files)

    def load_apx_fixture(self):
        """Make this the recorded APX installation, with its project."""
        for source, target in (("apx/home", self.apx_home), ("apx/project", self.project)):
            copy_tree(peers.fixture(source), target)
        config = {"projects": [{"path": str(self.project)}]}
        (self.apx_home / "config.json").write_text(json.dumps(config), encoding="utf-8")


def copy_tree(source, target):
    """Without the source's modes, since recordings may be read-only."""
    for file in source.rglob("*"):
        if file.is_file():
            copy = target / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def symlink(path, target):
    """Wine says that it has made a link, and makes none."""
    path.symlink_to(target)
    if not path.is_symlink():
        pytest.skip("this system makes no symbolic links")
    return path


def eventually(check, seconds=30):
    """The first true value of `check()`. The limit only ends a test that has failed."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := check():
                return value
        except PermissionError:  # Windows opens no file while it is being replaced.
            if os.name != "nt":
                raise
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
