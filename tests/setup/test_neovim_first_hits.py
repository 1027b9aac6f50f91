"""A search with no index, in Neovim."""

from support.slow_search import slow_search


def test_the_view_of_the_first_hits_becomes_the_view_of_all(sandbox, start_nvim):
    with slow_search(sandbox):
        nvim = start_nvim()
        nvim.ex("Apx search quokka")
        nvim.see("old quokka")
    assert "new quokka" in nvim.text()
    assert "so far" not in nvim.text()
    assert len(list(sandbox.apx_home.rglob("search-*.apx.md"))) == 1
