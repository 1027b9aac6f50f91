import os
import shutil
import sys

import pytest

from apx_ls.apc.git import GitError, GitRefused, git
from support.repository import Repository

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses a shell script and a FIFO")
NAMING_PROGRAMS = (
    *("core.pager", "pager.log", "pager.blame", "diff.external", "diff.x.command", "gpg.program"),
    *("diff.x.textconv", "core.fsmonitor", "filter.x.clean", "filter.x.smudge", "core.sshCommand"),
    "remote.origin.uploadpack",
)


@pytest.fixture
def repository(inside):
    repository = Repository(inside)
    repository.commit({"a.txt": "one\n", ".gitattributes": "* diff=x filter=x\n"})
    repository.commit({"a.txt": "one\ntwo\n"})
    return repository


@pytest.fixture
def ran(repository, sandbox):
    """The file that appears when a program named in the configuration runs."""
    program, trace = sandbox.folder / "program", sandbox.folder / "ran"
    program.write_text(f"#!/bin/sh\necho \"$@\" >> '{trace}'\n")
    program.chmod(0o755)
    header, _, subject = repository.git("cat-file", "commit", "HEAD").partition("\n\n")
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n x\n -----END PGP SIGNATURE-----"
    signed = f"{header}\n{signature}\n\n{subject}\n"
    signed = repository.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=signed)
    repository.git("update-ref", "HEAD", signed)
    for name in NAMING_PROGRAMS:
        repository.git("config", name, program)
    repository.git("config", "log.showSignature", "true")
    repository.git("config", "format.pretty", "%G? %s")
    return trace


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_the_configuration_starts_nothing_and_nothing_is_written(repository, ran):
    for name in ("blame.ignoreRevsFile", "diff.orderFile"):
        repository.git("config", name, "no-such-file")
    folder, before = repository.folder, snapshot(repository.folder)
    assert "+two" in git(folder, "log", "-p")
    assert "+two" in git(folder, "diff-tree", "-p", "HEAD")
    assert "\ttwo" in git(folder, "blame", "--porcelain", "HEAD", "--", "a.txt")
    assert git(folder, "cat-file", "--batch", stdin="HEAD:a.txt\n").endswith("one\ntwo\n\n")
    with pytest.raises(ValueError, match="filters"):
        git(folder, "blame", "--porcelain", "--", "a.txt")
    assert not ran.exists() and snapshot(folder) == before
    repository.git("config", "--unset", "diff.orderFile")
    repository.git("log", "-p")
    assert ran.exists()


def test_a_missing_object_is_not_fetched(repository, ran):
    blob = repository.git("rev-parse", "HEAD:a.txt")
    (repository.folder / ".git/objects" / blob[:2] / blob[2:]).unlink()
    repository.git("config", "remote.origin.url", repository.folder)
    repository.git("config", "remote.origin.promisor", "true")
    with pytest.raises(GitRefused):
        git(repository.folder, "cat-file", "blob", blob)
    assert not ran.exists()


def test_each_failure_names_its_cause(repository, sandbox, monkeypatch):
    folder = repository.folder
    monkeypatch.setenv("GIT_DIR", str(folder / ".git"))
    with pytest.raises(GitRefused, match="not a git repository"):
        git(sandbox.home, "rev-parse", "HEAD")
    repository.git("config", "include.path", "never-written")
    os.mkfifo(folder / ".git/never-written")
    with pytest.raises(GitError, match=r"did not answer within 0\.1 s"):
        git(folder, "rev-parse", "HEAD", timeout=0.1)
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", ".")
    with pytest.raises(GitError, match="not installed"):
        git(folder, "rev-parse", "HEAD")
