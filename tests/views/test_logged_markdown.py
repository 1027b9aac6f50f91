"""Whatever Markdown was logged, an export contains it and its colours fit it."""

from itertools import pairwise

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apx_ls.views.escape import shown_lines
from apx_ls.views.export import prose
from apx_ls.views.highlighting import coloured

PIECES = [
    *(
        "\n",
        "\n",
        "\n\n",
        " ",
        "    ",
        "a",
        "é😋",
        "\\",
        "`",
        "``",
        "```",
        "```py",
        "~~~",
        "'",
        "|",
    ),
    *("# ", "## ", "===", "---", "> ", "- ", "1. ", "*", "**", "_", "[a]: b", "[a]", "!"),
    *("<b>", "<!--", "<script>", "</details>", "![i](http://x.test)"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(TEXTS)
@example("- ```\n<b>\n```\n<i>")
def test_prose_cannot_reach_outside_its_message(text):
    html = MarkdownIt().render("\n".join(["## one", "", *prose(text), "", "## two"]))
    assert html.startswith("<h2>one</h2>") and html.endswith("<h2>two</h2>\n")
    assert html.count("<h2>") == 2
    assert not any(tag in html for tag in ("<h1", "<b>", "<i>", "<!--", "<scr", "<img", "</det"))


def test_prose_keeps_a_link_to_the_web_or_a_file_but_none_that_runs_a_command():
    harmless = "[a](https://example.com/a) and [b](src/cart.py:12)"
    assert prose(harmless) == [harmless]
    assert "<a " not in MarkdownIt().render("\n".join(prose("[a](command:apx.forget?/x)")))


def test_prose_keeps_its_formatting():
    text = "## Cause\nA `<T>` in a <div>.\n```go\n# a <- b"
    assert prose(text) == ["##### Cause", "A `<T>` in a &lt;div>.", "```go", "# a <- b", "```"]


@given(TEXTS)
def test_colours_lie_within_their_lines_and_never_overlap(text):
    lines = shown_lines(text)
    paints = coloured("\n".join(lines))
    assert all(0 <= start < end <= len(lines[line]) for line, start, end, _ in paints)
    assert all((a.line, a.end) <= (b.line, b.start) for a, b in pairwise(paints))
