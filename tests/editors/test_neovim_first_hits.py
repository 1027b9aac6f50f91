"""A search with no index, in Neovim."""

from apx_ls.commands.search import PREVIEW_AFTER_BYTES
from apx_ls.home.locks import locked
from support.rows import append, day_file, row


def test_the_view_of_the_first_hits_becomes_the_view_of_all(sandbox, start_nvim):
    append(sandbox, row("old quokka", "2026-09-01T09:00:00Z"), row("new quokka"))
    large = day_file(sandbox, "2026-09-10")
    large.write_bytes(b"\n".join([b" " * 1024 * 1024] * (PREVIEW_AFTER_BYTES >> 20)) + b"\n")
    with locked(large.parents[1] / "apx-ls.index.lock"):
        nvim = start_nvim()
        nvim.ex("Apx search quokka")
        nvim.see("old quokka")
    assert "new quokka" in nvim.text()
    assert "so far" not in nvim.text()
    assert len(list(sandbox.apx_home.rglob("search-*.apx.md"))) == 1
