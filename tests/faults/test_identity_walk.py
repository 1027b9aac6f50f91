"""Any order of checkouts, worktrees, moves, captures, merges and forgetting logs each turn once."""

import os
import shutil
import tempfile
from itertools import count
from pathlib import Path
from unittest import mock

from capture.reading import capture, command, messages
from capture.samples import START, Claude, write
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from apx_ls.apc.project import open_project
from support.repository import Repository
from support.rows import files_holding
from support.sandbox import Sandbox

STRANGERS = "cccccccccccc"


class Walk(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.box = box = Sandbox(Path(tempfile.mkdtemp()))
        self.environment = mock.patch.dict(os.environ, box.env, clear=True)
        self.environment.start()
        ours, box.project = box.project, box.folder / "stranger"
        write(box.project / ".apc/project.json", [{"apx_id": STRANGERS}])
        command(box, "apx.log", prompt="a stranger's")
        box.project = ours
        self.repository = Repository(box)
        self.repository.commit({})
        open_project(ours)
        self.numbers, self.worktrees = count(), []
        self.said, self.logged, self.gone = [], {}, []
        self.backups = []

    def teardown(self):
        self.environment.stop()
        shutil.rmtree(self.box.folder)

    @rule(at=st.integers(0, 3), captured=st.booleans())
    def talk(self, at, captured):
        folders = [self.box.project, *self.worktrees]
        number = next(self.numbers)
        c = Claude(self.box, f"s{number}", START + number * 10**7, folders[at % len(folders)])
        edit = c.calls("t", "Write", {"file_path": f"{folders[-1]}/a.py", "content": "x"})
        self.said.append(prompt := f"use key-{number}-of-mine")
        write(c.path, [c.user(prompt), edit, c.result("t", "ok"), c.says("Done.")])
        if captured:
            self.capture(at)

    @rule(at=st.integers(0, 3))
    def capture(self, at):
        main = self.box.project
        self.box.project = [main, *self.worktrees][at % (1 + len(self.worktrees))]
        assert capture(self.box) == len(self.said) - len(self.logged)
        self.box.project = main
        self.logged = {prompt: self.logged.get(prompt, prompt) for prompt in self.said}

    @rule(named=st.sampled_from([None, "aaaaaaaaaaaa", "bbbbbbbbbbbb", STRANGERS]))
    def check_out(self, named):
        shutil.rmtree(self.box.project / ".apc", ignore_errors=True)
        if named:
            write(self.box.project / ".apc/project.json", [{"apx_id": named}])

    @rule()
    def mark_the_folder_above(self):
        write(self.box.folder / ".apc/project.json", [{"apx_id": "dddddddddddd"}])

    @rule()
    def add_a_worktree(self):
        self.worktrees.append(self.box.folder / f"tree{next(self.numbers)}")
        self.repository.git("worktree", "add", "-q", self.worktrees[-1])
        open_project(self.worktrees[-1])

    @precondition(lambda self: self.worktrees)
    @rule()
    def remove_a_worktree(self):
        self.repository.git("worktree", "remove", self.worktrees.pop(0))

    @rule()
    def move(self):
        old, new = self.box.project, self.box.folder / f"moved{next(self.numbers)}"
        self.box.project = self.repository.folder = old.rename(new)
        self.repository.git("worktree", "repair")
        if open_project(new).contested_id == STRANGERS:
            self.check_out(None)  # Linking would be the user's word that it is theirs.
        command(self.box, "apx.link", folder=str(old))

    @rule()
    def back_up(self):
        self.backups.append(backup := self.box.folder / f"backup{next(self.numbers)}")
        shutil.copytree(self.box.apx_home, backup)

    @precondition(lambda self: self.backups)
    @rule(at=st.integers(0, 3))
    def merge(self, at):
        backup = self.backups[at % len(self.backups)]
        assert command(self.box, "apx.merge", home=str(backup))["turns"] == 0

    @rule()
    def lose_the_log_and_merge_a_backup(self):
        self.back_up()
        for day in self.box.apx_home.glob("projects/*/messages/*"):
            day.unlink()
        command(self.box, "apx.merge", home=str(self.backups[-1]))

    @precondition(lambda self: any(key == shown for key, shown in self.logged.items()))
    @rule(whole=st.booleans(), elsewhere=st.booleans())
    def forget(self, whole, elsewhere):
        prompt = next(key for key, shown in self.logged.items() if key == shown)
        self.gone.append(secret := prompt.removeprefix("use "))
        (found,) = [each["id"] for each in messages(self.box) if each["body"] == prompt]
        which = {"message": found} if whole else {"text": secret}
        if elsewhere:
            self.back_up()
            with mock.patch.dict(os.environ, APX_HOME=str(self.backups[-1])):
                command(self.box, "apx.forget", confirm=True, **which)
            self.merge(-1)
        else:
            command(self.box, "apx.forget", confirm=True, **which)
        self.logged[prompt] = "" if whole else "use [forgotten]"

    @rule()
    def delete_what_is_safe_to_delete(self):
        for folder in (self.box.apx_home / "apx-ls", *self.box.apx_home.glob("projects/*/apx-ls")):
            shutil.rmtree(folder, ignore_errors=True)

    @invariant()
    def each_turn_is_there_once_and_nothing_forgotten_is(self):
        found = messages(self.box)
        assert [each["body"] for each in found[::2]] == list(self.logged.values())
        assert [each["trace"][0]["writes"] for each in found[1::2]] == [["a.py"]] * len(self.logged)
        assert sum("id" in row["meta"] for row in self.box.rows()) == len(found) + 1
        assert [files_holding(self.box, secret) for secret in self.gone] == [[]] * len(self.gone)


def test_no_order_of_events_doubles_hides_or_revives_a_turn(long_run):
    size = settings(max_examples=200 if long_run else 12, stateful_step_count=25)
    run_state_machine_as_test(Walk, settings=size)
