"""What every real agent in the tests has: a launcher, settings, and a scripted model."""

import json
import os
import shlex
import subprocess

from support import peers
from support.scripted import Endpoint


class RealAgent(Endpoint):
    """Puts the agent on the sandbox's PATH, with settings in its home that point it here."""

    name: str
    """Its folder among the peers, and its name to `apx-ls setup`."""
    package: str
    runtime: str
    """Its name in the log, and to `apx-ls run`."""
    adapter = None
    """The package that speaks ACP for it, if it does not itself."""

    def __init__(self, sandbox):
        self.sandbox, self.variables = sandbox, {}
        self.modules = peers.installed(f"{self.name}/node_modules")
        super().__init__()
        self._bin, self._pids = sandbox.folder / "agents-bin", sandbox.folder / f"{self.name}.pids"
        self._bin.mkdir(exist_ok=True)
        (sandbox.folder / "tmp").mkdir(exist_ok=True)
        self._pids.touch()
        sandbox.env["PATH"] = f"{self._bin}{os.pathsep}{sandbox.env['PATH']}"
        self.set_up()

    @property
    def version(self):
        return json.loads((self.modules / self.package / "package.json").read_bytes())["version"]

    def set_up(self):
        """Write the settings, and set `program`."""
        raise NotImplementedError

    def arguments(self, prompt, session):
        """For one turn without a terminal, with every tool allowed."""
        raise NotImplementedError

    def ask(self, prompt, session=None):
        """One turn, as from the user's shell in the project; `session` resumes a conversation."""
        done = subprocess.run(
            [self.program, *self.arguments(prompt, session)],
            stdin=subprocess.DEVNULL,
            cwd=self.sandbox.project,
            env=self.sandbox.env,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def add_adapter(self):
        name = self.adapter.partition("/")[2]
        self.launcher(name, *self.node_script(name, peer=name))

    def pids(self):
        """Of every process of the agent's that was started so far."""
        return [int(line) for line in self._pids.read_text(encoding="utf-8").split()]

    def configure(self, relative, text):
        path = self.sandbox.home / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def node_script(self, name, peer=None):
        return [
            peers.program("node"),
            peers.installed(f"{peer or self.name}/node_modules/.bin/{name}"),
        ]

    def native(self, pattern):
        """The maker's binary for this machine. Its install script, which links it, is not run."""
        return min(self.modules.glob(pattern), key=lambda path: len(str(path)))

    def launcher(self, name, *command, **variables):
        # As a proxy this endpoint refuses everything, so a call home goes no further.
        variables = {
            "TMPDIR": self.sandbox.folder / "tmp",
            "HTTPS_PROXY": self.url,
            "NO_PROXY": "127.0.0.1,localhost",
            "DO_NOT_TRACK": 1,
            "NODE_COMPILE_CACHE": peers.CACHE / "node",
            **self.variables,
            **variables,
        }
        exports = shlex.join(f"{key}={value}" for key, value in variables.items())
        path = self._bin / name
        path.write_text(
            f"#!/bin/sh\necho $$ >> {shlex.quote(str(self._pids))}\nexport {exports}\n"
            f'exec {shlex.join(map(str, command))} "$@"\n',
            encoding="utf-8",
        )
        path.chmod(0o755)
        return path
