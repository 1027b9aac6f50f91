"""Everything that a person said to Claude Code, and nothing that was said for them."""

import os
from textwrap import dedent

import orjson
import pytest
from capture.reading import bodies, capture, command, follower, messages, problems, transcript
from capture.samples import START, Claude, append, write

from apx_ls import clock

REJECTED = "The user doesn't want to proceed with this tool use. To go on, the user said:\n"
EARLIER, LATER = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"


def text(words):
    return {"type": "text", "text": words}


def queue(c, operation, content=None):
    stamp = clock.stamp(next(c.times))
    return {"type": "queue-operation", "operation": operation, "timestamp": stamp} | (
        {"content": content} if content else {}
    )


def interrupted_work(c):
    """One turn, into which a person speaks in every way that there is."""
    question = {"questions": [{"question": "Which port?"}, {"question": "Which host?"}]}
    answers = {"Which port?": "8080", "Which host?": "Loopback"}
    notes = {"Which host?": {"notes": "For now"}}
    return [
        c.user("Add a server", gitBranch="serve"),
        c.calls("ask", "AskUserQuestion", question),
        c.result("ask", "Answered", toolUseResult={"answers": answers, "annotations": notes}),
        c.calls("plan", "ExitPlanMode", {"plan": "Listen on a socket"}),
        c.result("plan", REJECTED + "Use TLS too", error=True),
        c.calls("ls", "Bash", {"command": "ls"}),
        queue(c, "enqueue", "No, wai"),
        queue(c, "popAll", "No, wai"),
        queue(c, "enqueue", "<task-notification>built</task-notification>"),
        queue(c, "enqueue", "/srv/www is the root"),
        queue(c, "enqueue", "/cost"),
        c.user([{"type": "tool_result", "tool_use_id": "ls", "content": "a"}, text("Be brief")]),
        *(queue(c, "remove") for _ in range(3)),
        c.says("It serves."),
    ]


def typed(sandbox):
    return [each["body"] for each in messages(sandbox) if each["type"] == "user"]


@pytest.mark.parametrize("row_by_row", [False, True])
def test_words_in_mid_turn_are_the_persons_and_do_not_split_the_turn(inside, row_by_row):
    c = Claude(inside, start=clock.now() - 60_000)
    rows = interrupted_work(c)
    for part in [[row] for row in rows] if row_by_row else [rows]:
        append(c.path, part)
        capture(inside)
    assert transcript(inside) == dedent("""\
        user: Add a server
        user: 8080
        user: Loopback

        For now
        user: Use TLS too
        user: /srv/www is the root
        user: Be brief
          (Which port?

        Which host?)
          (Listen on a socket)
          - ok AskUserQuestion
          - denied ExitPlanMode
          - ok Bash ls
        claude-code [opus, 40+20]: It serves.""")
    logged = messages(inside)
    assert len({each["meta"]["turn"] for each in logged}) == 1
    assert {each["meta"]["branch"] for each in logged} == {"serve"}
    assert (logged[1]["meta"]["asked"], logged[-1]["meta"]["interim_at"]) == ("Which port?", [0, 1])


def test_words_in_mid_turn_are_not_doubled_by_a_fork_and_stay_forgotten(inside):
    c = Claude(inside)
    rows = interrupted_work(c)
    write(c.path, rows)
    capture(inside)
    comment = next(each for each in messages(inside) if each["body"] == "Be brief")
    command(inside, "apx.forget", message=comment["id"], confirm=True)
    stored = inside.rows()
    write(c.path.with_name("fork.jsonl"), [row | {"sessionId": "fork"} for row in rows])
    capture(inside)
    assert inside.rows() == stored
    assert "Be brief" not in bodies(inside)


def test_a_queued_prompt_with_a_row_of_its_own_is_logged_once(inside):
    c = Claude(inside)
    absorbed = {"type": "queued_command", "prompt": "Second"}
    rows = [
        queue(c, "enqueue", "Left by a run that was killed"),
        c.user("First"),
        c.calls("t", "Bash", {"command": "ls"}),
        *(queue(c, "enqueue", words) for words in ("Second", "Third", "Fourth")),
        c.result("t", "a"),
        queue(c, "remove"),
        c.row("attachment", attachment=absorbed),
        c.says("Both done."),
        queue(c, "dequeue"),
        *c.worked("Fourth", "Went ahead.")[:3],
        queue(c, "remove"),
        c.says("All done."),
    ]
    write(c.path, rows)
    capture(inside)
    assert typed(inside) == ["First", "Second", "Fourth", "Third"]


def test_a_queued_prompt_is_logged_unless_it_was_taken_back(inside):
    c = Claude(inside)
    first = c.user("First")
    rows = [
        queue(c, "enqueue", "Written ahead"),
        first,
        c.calls("t", "Bash", {"command": "ls"}),
        queue(c, "remove"),
        queue(c, "enqueue", "<task-notification>built</task-notification>"),
        queue(c, "enqueue", "Behind a notice"),
        queue(c, "remove"),
        queue(c, "enqueue", "Taken back"),
        queue(c, "popAll", "Taken back"),
        queue(c, "enqueue", "Before a crash"),
        queue(c, "enqueue", "Look"),
        *c.turn("Look [Image #1]", "Seen."),
        queue(c, "enqueue", "Before the end"),
    ]
    write(c.path, rows)
    os.utime(c.path, (1e9, 1e9))
    capture(inside)
    assert typed(inside) == [
        *("First", "Written ahead", "Behind a notice", "Before a crash"),
        *("Look [Image #1]", "Before the end"),
    ]


NOT_TYPED = [
    ("Operation stopped by hook: not on Fridays", {}),
    ("PreToolUse:Bash hook feedback: no", {}),
    ('Another Claude session sent a message:\n<teammate-message id="a">Hi</teammate-message>', {}),
    ('<cross-session-message from="a">Hi</cross-session-message>', {}),
    ("<agent-notification>\n<status>done</status>\n</agent-notification>", {}),
    ("Keep going", {"origin": {"kind": "auto-continuation"}}),
    ("<system-reminder>Mind the rules</system-reminder>", {}),
]
MENTIONS = [
    "Why is <ide_selection> in my log? Remove it",
    "<task-notification> rows break the parser",
    "Strip <system-reminder>x</system-reminder> from the export, please",
    "<b>Bold</b> does not render",
]


def test_what_the_program_says_is_not_the_persons_and_a_mention_of_its_tags_is(inside):
    c = Claude(inside)
    rows = [row for words in MENTIONS for row in c.turn(words, "Yes.")]
    for words, fields in NOT_TYPED:
        rows += [c.user(words, **fields), c.says("Noted.")]
    wrapped = "<ide_selection>a</ide_selection>\nFix this\n<system-reminder>b</system-reminder>"
    rows += c.turn(wrapped, "Fixed.")
    rows += c.turn([text("[Request interrupted by user]"), text("Not that")], "No.")
    rows += [c.user("Ask"), c.calls("q", "AskUserQuestion", {})]
    rows += [c.result("q", REJECTED + "The user wants to clarify these questions.", error=True)]
    rows += [{"type": kind} for kind in ("api-request-blob", "atis-latch", "cost-state")]
    write(c.path, rows)
    capture(inside)
    assert (typed(inside), problems(inside)) == ([*MENTIONS, "Fix this", "Not that", "Ask"], [])


def test_a_command_that_prints_and_then_sets_the_model_going_is_a_turn(inside):
    c = Claude(inside)
    rows = [
        *c.turn("Hello", "Hi."),
        c.user("<command-name>/goal</command-name><command-args>green tests</command-args>"),
        c.user("<local-command-stdout>Goal set</local-command-stdout>"),
        c.user("Work towards the goal", isMeta=True),
        c.says("They are green."),
    ]
    write(c.path, rows)
    capture(inside)
    assert bodies(inside) == ["Hello", "Hi.", "/goal green tests", "They are green."]


def side_question(c, rows):
    side = {"isSidechain": True, "agentId": "aside_question-1"}
    asked = c.turn("<system-reminder>A side question.</system-reminder>\nWhat is TLS?", "A cipher.")
    path = c.path.with_suffix("") / "subagents" / "agent-aside_question-1.jsonl"
    return path, [row | side for row in rows + asked]


def test_a_side_question_is_the_persons_and_its_replay_is_nobodys(inside):
    c = Claude(inside)
    rows = c.turn("Add a server", "It serves.")
    write(*side_question(c, rows))
    follow = follower(inside)
    follow()
    write(c.path, rows)
    follow()
    assert bodies(inside, session="s1") == bodies(inside)
    assert bodies(inside) == ["Add a server", "It serves.", "What is TLS?", "A cipher."]


def test_a_continued_conversation_has_its_own_id(inside):
    earlier, later = Claude(inside, EARLIER), Claude(inside, LATER, START + 60_000)
    write(earlier.path, earlier.turn("Plan it", "Planned."))
    write(later.path, [later.user("Do it", sessionId=EARLIER), later.says("Done.")])
    capture(inside)
    assert bodies(inside, session=LATER) == ["Do it", "Done."]


def test_records_beside_a_torn_one_are_kept_and_a_lost_prompts_reply_stands_alone(inside):
    c = Claude(inside)
    one, two, lost, four = (c.turn(name, f"Re {name}") for name in ("one", "twö", "lost", "four"))
    lost[1]["parentUuid"] = lost[0]["uuid"]
    progress = {"parentUuid": None, "type": "progress", "data": {"type": "bash_progress"}}
    p, a, b, c2, d, e, f, g, h = (
        orjson.dumps({"parentUuid": None} | row) for row in (progress, *one, *two, *lost, *four)
    )
    write(c.path, b"\n".join([a + b, p[:-2] + c2, b"\0" * 9 + d, e[:-1], f, g + h[:40], h, b""]))
    capture(inside)
    assert [each["body"] for each in messages(inside)] == [
        *("one", "Re one", "twö", "Re twö", "Re lost", "four", "Re four")
    ]
