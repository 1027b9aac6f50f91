"""Conversations' totals, titles and branches, by the index and without it."""

import pytest
from capture.reading import capture, command
from capture.samples import Claude, write

from apx_ls import clock

NOON = clock.parse("2026-03-05T12:00:00Z")
PLAN = "Implement the following plan:\n\n# Plan: {}\n\nThe steps are these."


@pytest.fixture(params=["scanned", "indexed"])
def sessions(request, inside):
    long = Claude(inside, "long")
    rows = []
    for hours in (-24, 0, 2, 24):
        long.times = iter(range(NOON + hours * 3_600_000, NOON * 2, 1000))
        rows += [long.user("Tidy up", gitBranch=f"b{hours}"), long.says("Tidied.")]
    write(long.path, rows)
    openings = [PLAN.format("Cache"), PLAN.format("Retry"), "Review it", "Review it"]
    for at, words in enumerate(openings):
        c = Claude(inside, f"s{at}", NOON + 3 * clock.DAY + at * 60_000)
        write(c.path, [*c.turn(words, "Yes."), *c.turn(f"Only part {at}", "Done.")])
    capture(inside)
    if request.param == "indexed":
        inside.run("index")
    return lambda **arguments: command(inside, "apx.sessions", **arguments)


def test_totals_honour_dates_and_cover_what_is_not_listed_and_titles_differ(sessions):
    def turns(**arguments):
        found = sessions(**arguments)
        return [each["turns"] for each in found["sessions"]], found["agents"]["claude-code"][
            "turns"
        ]

    assert turns(limit=2) == ([2, 2], 12)
    assert turns(since="2026-03-05", until="2026-03-05") == ([2], 2)
    assert turns(since="2026-03-05T13:00:00Z", until="2026-03-06") == ([2], 2)
    assert turns(since="2026-03-05T13:00:00Z", limit=1) == ([2], 10)
    assert turns(branch="b2") == ([4], 4)
    between = sessions(since="2026-03-05T12:30:00Z", until="2026-03-05T13:00:00Z")
    assert (between["sessions"], between["agents"]) == ([], {})
    assert [(each["title"], each["branch"]) for each in sessions()["sessions"]] == [
        ("Review it · Only part 3", None),
        ("Review it · Only part 2", None),
        ("Retry", None),
        ("Cache", None),
        ("Tidy up", "b24"),
    ]
