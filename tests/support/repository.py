"""A real git repository in a sandbox's project."""

import subprocess

from support import peers

_PERSON = {"NAME": "Dev", "EMAIL": "dev@example.org"}


class Repository:
    def __init__(self, sandbox, folder=None):
        peers.program("git")
        self.folder = folder or sandbox.project
        self._env = sandbox.env | {"GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            self._env |= {f"GIT_{role}_{name}": value for name, value in _PERSON.items()}
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments, at=None, stdin=None):
        """`at` is the time of any commit that it makes."""
        dates = {"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at} if at else {}
        done = subprocess.run(
            ["git", *map(str, arguments)],
            cwd=self.folder,
            env=self._env | dates,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """None removes a file."""
        for path, text in files.items():
            file = self.folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                file.unlink()
            else:
                file.write_bytes(text.encode())

    def commit(self, files, subject="Change", at=None):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject, at=at)
        return self.git("rev-parse", "HEAD")
