"""No part of a secret leaves the log, however it was cut, quoted, coloured or repeated."""

from pathlib import Path

import pytest

from apx_ls.secrets.masking import Mask, mask
from support.secrets import GITHUB_TOKEN, PASSWORD, noise

pytestmark = pytest.mark.usefixtures("inside")

BODY = noise(70 * 30 + 22)
LINES = [BODY[at : at + 70] for at in range(0, len(BODY), 70)]
ARMOUR = "-----{} OPENSSH " + "PRIVATE KEY-----"
KEY = "\n".join([ARMOUR.format("BEGIN"), *LINES, ARMOUR.format("END")])


def pieces_left(secret, text):
    pieces = (secret[at : at + 8] for at in range(len(secret) - 7))
    return [piece for piece in pieces if piece in text]


def test_an_export_shows_no_part_of_a_cut_quoted_or_repeated_secret(sandbox):
    filler = "an ordinary line\n"
    results = [filler * 4000 + KEY + "\n" + filler * after for after in (880, 900, 950)]
    results += [[{"text": results[0]}], filler * 961 + "ab " + GITHUB_TOKEN + "\n" + filler * 4000]
    trace = [{"tool": "Bash", "result": result} for result in results]
    trace += [
        {"tool": "Edit", "args": {"old_string": f"{LINES[3][30:]}\n{LINES[4]}\n{LINES[5][:20]}"}},
        {"tool": "Bash", "command": f"psql postgres://shop:{PASSWORD}@db/shop"},
    ]
    sandbox.log(
        {"prompt": f"Try {PASSWORD}.", "reply": "Which database?", "session": "s"},
        {"prompt": "The shop.", "reply": f"In, with {PASSWORD}.", "session": "s", "trace": trace},
    )
    logged = str(sandbox.rows())
    assert "BEGIN" not in logged and LINES[-2] in logged
    assert GITHUB_TOKEN[:16] in logged and GITHUB_TOKEN not in logged
    for layout in ("markdown", "json"):
        [written] = sandbox.json("export", "s", "--format", layout)
        text = Path(written["path"]).read_text("utf-8")
        assert [pieces_left(each, text) for each in (BODY, PASSWORD, GITHUB_TOKEN)] == [[], [], []]
        assert "In, with [redacted password in a URL]." in text and filler.strip() in text


def test_a_part_of_a_token_is_masked_where_the_whole_is_known():
    step = {"result": f"TOKEN={GITHUB_TOKEN}", "old": f"{GITHUB_TOKEN[-14:]}\nnext_line_is_kept"}
    assert Mask().data(step)["old"] == "[redacted GitHub token]\nnext_line_is_kept"


def test_a_command_given_as_a_list_is_read_as_a_command():
    assert Mask().data(["mongosh", "-p", PASSWORD]) == ["mongosh", "-p", "[redacted password]"]


def test_ids_that_happen_to_spell_a_name_are_left_alone():
    ids = ["ftf7wgmw4dpw", "ftf7a2c4e6g8", "ftf7pass", "ftf7b3d5f7h9"]
    assert Mask().data({"ids": ids}) == {"ids": ids}
    assert mask(" ".join(ids[:2])) == " ".join(ids[:2])


def test_a_repeat_is_masked_through_colour_codes():
    text = f"DB_PASSWORD={PASSWORD}\n\x1b[31m{PASSWORD[:4]}\x1b[0m{PASSWORD[4:]}"
    assert mask(text) == "DB_PASSWORD=[redacted password]\n\x1b[31m[redacted password]"


def test_a_password_that_is_a_word_leaves_longer_words_and_statuses_alone():
    step = {"args": {"password": "failed"}, "status": "failed", "result": "unfailed failed"}
    assert Mask().data(step) == {
        "args": {"password": "[redacted password]"},
        "status": "failed",
        "result": "unfailed [redacted password]",
    }


def test_a_certificate_is_no_secret():
    lines = [BODY[at : at + 64] for at in range(0, 640, 64)]
    text = "\n".join(["-----BEGIN CERTIFICATE-----", *lines, "-----END CERTIFICATE-----"])
    assert mask(text) == text
