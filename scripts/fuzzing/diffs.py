"""Unified diffs: any text is read, and the diff of its two halves gives them back."""

import difflib

from apx_ls.steps.patches import edits_of, hunks_in, read_patch, side
from fuzzing.stage import Stage

PATCH = "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@ f\n one\n-two\n+2\n\\ No newline at end of file\n"


def seeds(stage: Stage) -> list[bytes]:
    quoted = '--- /dev/null\r\n+++ "b/caf\\303\\251\\t.py"\t1\r\n@@ -0,0 +1 @@\r\n+-- a\r\n\r\n'
    return [PATCH.encode(), quoted.encode(), (quoted + PATCH).encode()]


def check(stage: Stage, data: bytes) -> None:
    text = data.decode(errors="replace")
    read_patch(text)
    edits_of(hunks_in("a", text))
    lines = [f"{line}\n" for line in text.replace("\r", "").split("\n")[:20]]
    old, new = lines[: len(lines) // 2], lines[len(lines) // 2 :]
    if diff := "".join(difflib.unified_diff(old, new, "a/a", "b/a", n=20)):
        (patch,) = read_patch(diff)
        assert patch.hunks == hunks_in("a", diff), "the two readers differ"
        assert [side(*patch.hunks, sign) for sign in "-+"] == ["".join(old), "".join(new)]
