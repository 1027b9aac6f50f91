"""Only this project's conversations, with paths from the root of the worktree that they ran in."""

import shutil

from capture.reading import bodies, capture, messages
from capture.samples import PATCH, START, Claude, write

from support.repository import Repository
from support.sandbox import symlink


def edits_in(sandbox, folder, name, path="src/a.py"):
    c = Claude(sandbox, name, START + len(name) * 10_000, cwd=folder)
    edit = c.calls("t", "Write", {"file_path": path, "content": "x"})
    write(c.path, [c.user(name), edit, c.result("t", "ok"), c.says("Done.")])


def written(sandbox):
    logged = messages(sandbox)
    return {
        asked["body"]: reply["trace"][0]["writes"]
        for asked, reply in zip(logged[::2], logged[1::2], strict=True)
    }


def test_subfolders_links_and_worktrees_count_and_other_projects_do_not(inside):
    project, tree = inside.project, inside.folder / "tree"
    entry = project / ".git" / "worktrees" / "tree"
    write(entry / "gitdir", f"{tree}/.git\n".encode())
    write(tree / ".git", f"gitdir: {entry}\n".encode())
    (project / "nested" / ".git").mkdir(parents=True)
    symlink(inside.folder / "link", project)
    removed = project / ".claude" / "worktrees" / "gone"
    edits_in(inside, project / "sub", "subfolder")
    edits_in(inside, inside.folder / "link", "link", f"{inside.folder}/link/src/a.py")
    edits_in(inside, tree, "worktree", f"{tree}/src/a.py")
    edits_in(inside, removed, "removed worktree", f"{removed}/src/a.py")
    edits_in(inside, project, "outside", "~/notes.md")
    edits_in(inside, project / "nested", "nested repository")
    edits_in(inside, f"{project}-2", "sibling")
    edits_in(inside, "my café", "relative")
    capture(inside)
    assert written(inside) == {
        "subfolder": ["sub/src/a.py"],
        "link": ["src/a.py"],
        "worktree": ["src/a.py"],
        "removed worktree": ["src/a.py"],
        "outside": [(inside.home / "notes.md").as_posix()],
    }
    assert len(list((inside.apx_home / "projects").iterdir())) == 1


def test_a_folder_without_git_has_its_subfolders_and_the_home_folder_has_not(inside):
    inside.project = inside.home / "plain"
    inside.project.mkdir()
    edits_in(inside, inside.project / "sub", "below")
    edits_in(inside, inside.home, "at home")
    capture(inside)
    assert bodies(inside) == ["below", "Done."]
    inside.project = inside.home
    capture(inside)
    assert bodies(inside) == ["at home", "Done."]


def test_a_removed_worktree_counts_if_it_was_seen_or_its_path_tells(inside):
    project, home = inside.project, inside.home
    (repository := Repository(inside)).commit({})
    repository.git("worktree", "add", "-q", spike := inside.folder / "spike")
    repository.git("worktree", "add", "-q", living := project / ".worktrees" / "living")
    capture(inside)
    repository.git("worktree", "remove", spike)
    repository.git("worktree", "add", "-q", deleted := inside.folder / "deleted")
    shutil.rmtree(deleted)
    trees = [spike, deleted, living, project / ".worktrees" / "gone"]
    trees += [inside.folder / f"{project.name}.worktrees" / "gone"]
    trees += [home / ".codex/worktrees/1f/my café", home / ".cursor/worktrees/my café/x"]
    wanted = {}
    for number, tree in enumerate(trees):
        edits_in(inside, tree / "src", name := "in" + "." * 2 * number, "a.py")
        edits_in(inside, project, f"{name}.", f"{tree}/src/a.py")
        wanted |= {name: ["src/a.py"], f"{name}.": ["src/a.py"]}
    edits_in(inside, inside.folder / "never seen", "unknown" * 5)
    edits_in(inside, home / ".codex/worktrees/2e/other", "another's" * 5)
    capture(inside)
    assert written(inside) == wanted


def test_a_recorded_remote_tells_whose_a_removed_folder_was(inside):
    (repository := Repository(inside)).commit({})
    repository.git("remote", "add", "origin", "git@example.com:team/Shop.git")
    (inside.project / "src").mkdir()
    (living := inside.folder / "second clone" / ".git").mkdir(parents=True)
    ours, other = "https://me@example.com/team/shop", "https://example.com/team/shop-2"
    cases = {
        "ours": (inside.folder / "gone" / "src", ours),
        "other": (inside.folder / "elsewhere", other),
        "namesake": (inside.home / ".codex/worktrees/1f/my café", other),
        "living": (living.parent, ours),
    }
    for name, (folder, url) in cases.items():
        about = {"id": name, "cwd": str(folder), "git": {"repository_url": url}}
        records = [
            ("session_meta", about),
            ("event_msg", {"type": "task_started", "turn_id": name}),
            ("event_msg", {"type": "user_message", "message": name}),
            ("response_item", {"type": "custom_tool_call", "name": "apply_patch", "input": PATCH}),
            ("event_msg", {"type": "task_complete"}),
        ]
        write(
            inside.home / f".codex/sessions/2026/03/01/rollout-{name}.jsonl",
            [{"timestamp": "2026-03-01T10:00:00Z", "type": t, "payload": p} for t, p in records],
        )
    capture(inside)
    assert written(inside) == {"ours": ["src/cart.py"]}
