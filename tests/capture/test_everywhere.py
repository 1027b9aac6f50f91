"""`apx-ls capture --all`, and the list of projects that it has yet to capture."""

import json

from capture import samples
from capture.samples import Claude, write

from apx_ls.capture.all_projects import uncaptured
from apx_ls.home.settings import load_settings


def worked_in(sandbox, folder, name, make=True):
    if make:
        folder.mkdir(parents=True, exist_ok=True)
    c = Claude(sandbox, name, cwd=folder)
    write(c.path, c.turn(f"In {name}.", "Done."))
    return folder


def test_every_project_is_captured_but_the_excluded(inside, start_server):
    top = inside.folder
    (top / "shop" / ".git").mkdir(parents=True)
    worked_in(inside, top / "shop" / "src", "src")
    worked_in(inside, top / "shop" / ".claude" / "worktrees" / "removed", "worktree", make=False)
    worked_in(inside, top / "plain", "plain")
    worked_in(inside, top / "plain" / "below", "below")
    worked_in(inside, inside.home, "home")
    worked_in(inside, top / "gone", "gone", make=False)
    for name, marker in (("declined", json.dumps({"apx": "Declined"})), ("damaged", "<<<<<<<")):
        (worked_in(inside, top / name, name) / ".apc").mkdir()
        (top / name / ".apc" / "project.json").write_text(marker)
    with samples.opencode_database(inside) as database:  # One file for all folders.
        samples.store_opencode(database, inside.project, samples.opencode_rows())

    def waiting():
        return [(each.root.name, each.agents) for each in uncaptured(load_settings())]

    others = [("plain", ["claude-code"]), ("shop", ["claude-code"])]
    assert waiting() == [("my café", ["opencode"]), *others]
    assert not (inside.apx_home / "projects").exists()

    (result,) = inside.json("capture", "--all", cwd=inside.home)
    outcomes = {each["root"]: each["skipped"] or each["turns"] for each in result["projects"]}
    assert outcomes.pop(str(inside.project)) == result["turns"] - 4 > 0
    assert outcomes == {
        str(top / "damaged"): "its .apc/project.json cannot be read",
        str(top / "declined"): "it is declined",
        str(inside.home): "it holds every other folder",
        str(top / "plain"): 2,
        str(top / "shop"): 2,
        str(top / "gone"): "the folder is gone",
    }
    inside.settings("[capture]\nenabled = false")  # Or `tail` would capture by itself.
    assert [m["body"] for m in inside.tail(cwd=top / "shop") if m["type"] == "user"] in (
        ["In src.", "In worktree."],
        ["In worktree.", "In src."],
    )
    logged = [row["body"] for row in inside.rows() if row["body"].startswith("In ")]
    assert sorted(logged) == ["In below.", "In plain.", "In src.", "In worktree."]
    assert waiting() == [] and not (top / "gone").exists() and not (top / "shop" / ".apc").exists()

    worked_in(inside, top / "new", "new")
    assert waiting() == [("new", ["claude-code"])]
    server = start_server()
    assert server.command("apx.capture", all=True)["turns"] == 1
    assert "new (5 of 7 projects)" in json.dumps(server.sent("$/progress"))
    assert "shop: 0 new turns" in inside.run("capture", "--all").stdout
