"""Aider's history, a Markdown file in the project in which three voices take turns."""

import pytest
from capture.reading import bodies, capture, follower, messages, problems, transcript
from capture.samples import append, write

from support import peers
from support.repository import Repository
from support.sandbox import symlink


@pytest.fixture(autouse=True)
def git():
    """Without it, nothing shows that a history is not committed, so none is read."""
    peers.program("git")


NAME = ".aider.chat.history.md"
# A line that ends in ¶ ends in two spaces.
HISTORY = """
# aider chat started at 2026-03-01 10:00:00

> Aider v9.1¶
> Main model: big with diff edit format¶

#### /add cart.py¶
> Added cart.py to the chat¶

#### Fix the café¶
#### total¶

<thinking-content-1f>hm</thinking-content-1f>
#### A heading

> A quotation

cart.py
```python
<<<<<<< SEARCH
a
=======
b
>>>>>>> REPLACE
```

> Tokens: 2.5k sent, 1k cache hit, 16 received.
Cost: $0.01 message.¶
> Applied edit to cart.py¶

#### /architect Add notes¶

#### Add notes¶

Write them down.

#### Write them down.¶

notes.md
```
n
```

> Applied edit to notes.md¶

#### Explain¶
> ^C again to exit¶

# aider chat started at 2026-03-02 10:00:00

#### Explain¶
> litellm.RateLimitError: slow down¶
""".replace("¶", "  ").encode()
EXPECTED = """user: Fix the café
total
  - ok edit cart.py 'a\\n'>'b\\n'
aider [big, 2500+16]: #### A heading

> A quotation

cart.py
```python
<<<<<<< SEARCH
a
=======
b
>>>>>>> REPLACE
```
user: Add notes
  (Write them down.)
  - ok edit notes.md ''>'n\\n'
aider [big]: notes.md
```
n
```
user: Explain
aider [cancelled]:
user: Explain
aider [failed]: did not answer: litellm.RateLimitError: slow down"""


@pytest.mark.parametrize("saved", [HISTORY, b"\xef\xbb\xbf" + HISTORY.replace(b"\n", b"\r\n")])
def test_a_history(inside, saved):
    write(inside.project / NAME, saved)
    capture(inside)
    assert transcript(inside) == EXPECTED
    assert len({message["session"] for message in messages(inside)}) == 2
    assert problems(inside) == []


def test_a_history_as_it_grows(inside):
    follow = follower(inside)
    for written in HISTORY.split(b"\n\n"):
        append(inside.project / NAME, written + b"\n\n")
        follow()
    assert transcript(inside) == EXPECTED


@pytest.mark.parametrize("how", ["committed", "linked"])
def test_a_history_that_came_with_the_repository_is_not_read(inside, how):
    if how == "committed":
        Repository(inside).commit({NAME: HISTORY.decode()}, "Add a history")
    else:
        symlink(inside.project / NAME, write(inside.folder / "other.md", HISTORY))
    capture(inside)
    assert bodies(inside) == []
    assert [line for line in problems(inside) if "anyone could have written it" in line]


def test_prompts_times_a_failed_test_and_a_failed_edit(inside):
    chat = """
# aider chat started at 2026-03-01 23:00:00

#### /ask Why?¶

#### Why?¶

So.

#### /test make check¶
> Added 3 lines of output to the chat.¶

A try.

> The LLM did not conform to the edit format.¶
> # 1 SEARCH/REPLACE block failed to match!

## SearchReplaceNoExactMatch: This SEARCH block failed to exactly match lines in a b.py
The end¶

I cannot.

#### two¶
#### lines¶

Yes.
"""
    typed = {"01 09:00": "two\n+lines", "01 23:10": "/ask Why?", "01 23:11": "y"}
    typed |= {"01 23:20": "/test make check", "03 08:00": "two\n+lines"}
    inputs = "".join(f"\n# 2026-03-{at}:00.5\n+{words}\n" for at, words in typed.items())
    history = write(inside.project / ".aider.input.history", inputs.encode())
    write(inside.project / NAME, chat.replace("¶", "  ").encode())
    assert capture(inside) == 3
    history.unlink()
    append(inside.project / NAME, b"\n")
    assert capture(inside) == 0
    logged = messages(inside)
    assert [each["ts"][8:16] for each in logged[::2]] == ["01T23:10", "01T23:20", "03T08:00"]
    test, edit = logged[3]["trace"]
    assert (test["status"], test["command"]) == ("failed", "make check")
    assert (edit["status"], edit["writes"]) == ("failed", ["a b.py"])
