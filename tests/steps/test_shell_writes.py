from hypothesis import example, given
from hypothesis import strategies as st

from apx_ls.log.steps import read_step
from apx_ls.steps.shell import shell_writes

PIECES = [
    "cat",
    ">",
    "<<",
    "E",
    "\n",
    '"',
    "'",
    "|",
    "tee",
    "git apply",
    "cd",
    "mv",
    "printf",
    "\\",
]


def written(command):
    step = read_step({"tool": "Bash", "args": {"command": command}}, 0)
    return [(write.path, write.text) for _, write in shell_writes([step])]


def test_quotes_folders_and_redirections():
    assert written(r"""(cd 'a b' && echo "say \"hi\" \$x"\ 'y\z' > c); make 2>log >&2""") == [
        ("a b/c", 'say "hi" $x y\\z\n')
    ]
    assert written("cat > a <<A; cat >> b <<'B'\n\\$one\nA\n\\$two > c\nB\n") == [
        ("a", "$one\n"),
        ("b", "\\$two > c\n"),
    ]
    assert written("head -n $((9 - 2)) $(ls | head -1) <(sort a) > b") == [("b", None)]


@given(st.lists(st.sampled_from(PIECES)).map(" ".join))
@example('git apply <<E\n--- "\\x\n+++ "b\\"\n@@ -1 +1 @@\n+x\nE')
def test_any_command_can_be_read(command):
    assert all(path for path, _ in written(command))
