"""What a search or a recall leaves unread, or shows early, changes no result."""

from apx_ls.apc.project import open_project
from apx_ls.commands.search import PREVIEW_AFTER_BYTES
from apx_ls.home.locks import locked
from apx_ls.log.project_log import Log
from support.raw_client import path_of
from support.rows import append, bodies, day_file, row


def test_a_long_scan_shows_its_first_hits_and_then_all(inside, start_server):
    append(inside, row("old quokka", "2026-09-01T09:00:00Z"), row("new quokka"))
    for day in ("2026-09-10", "2026-09-11"):
        day_file(inside, day).write_bytes(b" " * (PREVIEW_AFTER_BYTES // 2) + b"\n")
    with locked(Log(open_project(inside.project)).store.state.with_suffix(".index.lock")):
        plain, plugin = start_server(), start_server(options={"plugin": True})
        results = [server.command("apx.search", "quokka") for server in (plain, plugin)]
        for result in results:
            assert bodies(result["messages"]) == ["new quokka", "old quokka"]
            assert "_2 hits." in path_of(result["uri"]).read_text("utf-8")
        # A plugin reads the same view again; another client is given a second one.
        plugin.wait_for("apx/viewChanged", lambda changed: changed["uri"] == results[1]["uri"])
        assert [each["uri"] for each in plugin.sent("window/showDocument")] == [results[1]["uri"]]
        first = plain.wait_for("window/showDocument", lambda it: it["uri"] != results[0]["uri"])
        lines = plain.open(first["uri"])
        at = lines.index("_1 hit so far: older days are still being searched._")
        (rest,) = plain.actions(first["uri"], (at, 0))
        assert rest["title"] == "Show all hits"
        assert len(plain.apply(rest)["messages"]) == 2

        early = plugin.command("apx.search", query="quokka", early=True, view=False)
        assert (bodies(early["messages"]), early["unfinished"]) == (["new quokka"], True)
        later = plugin.command("apx.search", query="quokka", early=True, cursor=early["next"])
        assert (bodies(later["messages"]), later["unfinished"]) == (["old quokka"], False)


def test_an_excerpt_has_its_match_where_a_picker_shows_it(inside, server):
    append(inside, *(row("word " * count + "quokka.") for count in (5, 20, 200)))
    excerpts = server.command("apx.search", "quokka")["excerpts"]
    assert [each.index("quokka") <= 60 for each in excerpts] == [True] * 3


def test_a_scan_does_not_read_its_days_again_for_their_titles(inside):
    days = [f"2026-09-0{n}" for n in range(1, 5)]
    for day in days:
        append(inside, row("quokka " + "x" * 5_000_000, f"{day}T09:00:00Z"))
    with locked(Log(open_project(inside.project)).store.state.with_suffix(".index.lock")):
        done = inside.run("--verbose", "messages", "search", "quokka")
    assert "4 hits" in done.stdout
    reads = [line for line in done.stderr.splitlines() if "read day" in line]
    assert [sum(day in line for line in reads) for day in days] == [1] * 4
