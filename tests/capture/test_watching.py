"""`apx-ls capture`, alone and watching, from a terminal and from the server."""

import json
import os
import shutil
import subprocess
import sys
import threading

import psutil
import pytest
from capture import samples
from capture.reading import bodies, messages
from capture.samples import START, Claude, append, write

from apx_ls import clock
from support import peers
from support.apx import apx_command, storage
from support.gemini import Gemini, shell
from support.sandbox import APX_LS, eventually
from support.watches import file_watches


class Watcher:
    def __init__(self, sandbox, cwd):
        command = [APX_LS, "capture", "--watch", "--json", "--attached"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, cwd=cwd, env=sandbox.env, **pipes)
        self.events = []
        threading.Thread(
            target=lambda: self.events.extend(map(json.loads, self.process.stdout))
        ).start()

    def told(self, key):
        return [event[key] for event in self.events if key in event]


@pytest.fixture
def watch(inside):
    started = []

    def start(cwd=inside.project, until="turns"):
        started.append(watcher := Watcher(inside, cwd))
        eventually(lambda: watcher.told(until))
        return watcher

    yield start
    for watcher in started:
        watcher.process.kill()
        watcher.process.wait()


def logs(sandbox, *wanted):
    eventually(lambda: bodies(sandbox)[-len(wanted) :] == list(wanted))


def test_a_prompt_shows_at_once_and_its_reply_when_the_turn_ends(inside, watch):
    inside.settings("[capture]\nquiet_seconds = 0.3")
    watcher = watch()
    c = Claude(inside, start=clock.now())  # Its folder does not exist yet.
    append(c.path, [c.user("one")])
    logs(inside, "one")
    append(c.path, [c.says("1")])
    logs(inside, "one", "1")
    append(c.path, [c.user("two"), c.says("No end mark.", stop=None)])
    logs(inside, "two", "No end mark.")
    # Under Wine, a folder stays while it is watched.
    shutil.rmtree(inside.home / ".claude", ignore_errors=os.name == "nt")
    shutil.rmtree(next(inside.apx_home.glob("projects/*/apx-ls")), ignore_errors=True)
    append(c.path, c.turn("three", "3"))
    logs(inside, "three", "3")
    assert eventually(lambda: sum(watcher.told("turns")) == 3)
    watcher.process.stdin.close()
    assert watcher.process.wait(30) == 0


def test_every_agent_is_noticed_when_it_first_appears(inside, watch):
    watcher = watch()
    for sample in samples.LINE_FORMATS.values():
        write(*sample(inside))
    with samples.opencode_database(inside) as database:
        rows = samples.opencode_rows()
        samples.store_opencode(database, inside.project, rows[:1])
        eventually(lambda: bodies(inside, agent="opencode"))
        samples.store_opencode(database, inside.project, rows)
        eventually(lambda: sum(watcher.told("turns")) == 36)
    assert inside.json("capture") == [{"turns": 0}]


def test_a_second_window_stands_by_and_takes_over(inside, watch):
    c = Claude(inside)
    write(c.path, c.turn("one", "1"))
    first, second = watch(), watch()
    append(c.path, c.turn("two", "2"))
    eventually(lambda: first.told("turns") == [1, 1])
    assert second.events == [{"turns": 0}]
    assert "skip = " in first.told("notice")[0]
    first.process.kill()
    append(c.path, c.turn("three", "3"))
    eventually(lambda: sum(second.told("turns")))
    assert bodies(inside) == ["one", "1", "two", "2", "three", "3"]
    assert second.told("notice") == []


def test_settings_turn_it_off_for_one_agent_or_all_without_a_restart(inside, watch):
    inside.settings("[capture]\nenabled = false")
    c = Claude(inside)
    write(c.path, c.turn("one", "1"))
    write(*samples.codex(inside))
    watcher = watch()
    assert watcher.events == [{"turns": 0}]
    inside.settings('[capture]\nskip = ["claude"]')
    assert "names 'claude'. Use claude-code" in eventually(lambda: watcher.told("notice"))[0]
    assert bodies(inside) == []
    inside.settings('[capture]\nskip = ["codex"]')
    eventually(lambda: sum(watcher.told("turns")))
    assert bodies(inside) == ["one", "1"]
    assert inside.run("capture").stdout == "0 new turns\n"
    assert inside.run("capture", "--agent", "codex").stdout == "2 new turns\n"


def test_the_home_folder_and_a_declined_project_are_captured_only_when_asked(inside, watch):
    write(inside.project / ".apc" / "project.json", [{"apx": "declined"}])
    for name, folder in (("a", inside.project), ("b", inside.home)):
        c = Claude(inside, name, cwd=folder)
        write(c.path, c.turn("one", "1"))
        assert watch(folder).events == [{"turns": 0}]
        assert inside.json("capture", cwd=folder) == [{"turns": 1}]


def test_an_unknown_agent_is_refused(sandbox):
    for watching in ([], ["--watch"]):
        done = sandbox.run("capture", "--agent", "hal", *watching, check=False)
        assert (done.returncode, "agent: 'hal' has no reader" in done.stderr) == (2, True)


def test_the_server_backfills_with_progress_and_then_watches(inside, start_server):
    for number in range(3):
        c = Claude(inside, f"s{number}", START + number * 10**7)
        write(c.path, [row for n in range(200) for row in c.turn(f"ask {n}", "Done.")])
    server = start_server(options={"capture": True})
    server.wait_for("window/showMessage", lambda params: "[capture]" in params["message"])
    server.wait_for("$/progress", lambda params: "of 3 conversations" in str(params))
    eventually(lambda: len(server.command("apx.tail", limit=2000, view=False)["messages"]) == 1200)
    append(c.path, c.turn("live", "Seen."))
    logs(inside, "live", "Seen.")
    assert server.command("apx.capture") == {"turns": 0}


def test_gemini_run_by_apxs_own_code_is_one_turn_with_its_trace(inside, watch):
    inside.settings("[capture]\nquiet_seconds = 0.2")
    core = peers.installed("apx/src/core").as_uri()
    with Gemini(inside) as gemini:
        watch()
        gemini.script(shell("sleep 1; exit 3"), "It fails.")
        # What APX's daemon does for `apx run`.
        script = f"""
            const runs = await import("{core}/stores/runtime-sessions.js");
            const runtime = (await import("{core}/runtimes/gemini-cli.js")).default;
            const [storageRoot, agentSlug] = [{json.dumps(storage(inside))}, "builder"];
            const run = runs.createRuntimeSession({{storageRoot, agentSlug, runtime: runtime.id}});
            const done = await runtime.run({{system: "Build.", prompt: "Check it", cwd: "."}});
            runs.closeRuntimeSession({{filePath: run.path, exitCode: done.exitCode}});
            const body = done.output;
            const meta = {{runtime: runtime.id, apc_session: run.id}};
            const row = {{projectRoot: storageRoot, channel: "runtime", meta}};
            row.agent_slug = agentSlug;
            apx.appendMessageToFs({{...row, direction: "in", author: "user", body: "Check it"}});
            apx.appendMessageToFs({{...row, direction: "out", author: agentSlug, body}});
        """
        subprocess.run(
            apx_command(script),
            cwd=inside.project,
            env=inside.env,
            check=True,
            stdin=subprocess.DEVNULL,
        )
    (step,) = eventually(lambda: messages(inside)[-1]["trace"])
    assert (step["command"], step["status"]) == ("sleep 1; exit 3", "failed")
    assert [(m["author"], m["body"]) for m in messages(inside)] == [
        ("user", "Check it"),
        ("builder", "It fails."),
    ]


def test_a_pulled_id_doubles_nothing_and_a_suspended_watcher_loses_its_job(inside, watch):
    c = Claude(inside)
    write(c.path, c.turn("one", "1"))
    first = watch()
    write(inside.project / ".apc" / "project.json", [{"apx_id": "abcdef012345"}])
    second = watch()
    append(c.path, c.turn("two", "2"))
    eventually(lambda: sum(first.told("turns")) == 2)
    assert list(inside.apx_home.glob("projects/abcdef012345/messages/*"))
    started = psutil.Process(first.process.pid)
    (stopped,) = started.children() if os.name == "nt" else [started]  # There, it is a launcher.
    stopped.suspend()
    append(c.path, c.turn("three", "3"))
    eventually(lambda: sum(second.told("turns")))
    stopped.resume()
    append(c.path, c.turn("four", "4"))
    logs(inside, "four", "4")
    assert [row["body"] for row in inside.rows() if row["type"] == "user"].count("two") == 1
    assert bodies(inside) == ["one", "1", "two", "2", "three", "3", "four", "4"]


@pytest.mark.skipif(sys.platform != "linux", reason="counts inotify watches")
def test_other_projects_folders_take_no_watch_and_a_session_of_ours_in_one_is_seen(inside, watch):
    projects = inside.home / ".claude" / "projects"
    for number in range(60):
        other = Claude(inside, f"o{number}", cwd=inside.folder / f"other{number}")
        write(projects / f"other{number}" / "s.jsonl", other.turn("theirs", "."))
        (projects / f"other{number}" / "s" / "subagents").mkdir(parents=True)
    c = Claude(inside)
    write(c.path, c.turn("one", "1"))
    watcher = watch()
    late, path = Claude(inside, "late", START + 10**6), projects / "other7" / "late.jsonl"
    append(path, [{"type": "summary"}])
    append(c.path, c.turn("two", "2"))
    logs(inside, "two", "2")
    append(path, late.turn("three", "3"))
    logs(inside, "three", "3")
    assert 3 <= eventually(lambda: file_watches(watcher.process.pid)) < 10
