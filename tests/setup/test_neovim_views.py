"""A long conversation, a failure, hits and a paused tail, on Neovim's real screen."""

from apx_ls import clock
from support.neovim import ENABLE, configure
from support.peers import program
from support.rows import append, row
from support.terminal import Terminal

OUTPUT = "\x1b[32mok\x1b[0m\n" * 999 + "\x1b[31mOSError: no water\x1b[0m"
FAILED = {"tool": "Bash", "args": {"command": "boil"}, "result": {"output": OUTPUT, "exit_code": 3}}
SAY_KIND = """
vim.api.nvim_create_user_command("Kind", function()
  local function token() return (vim.lsp.semantic_tokens.get_at_pos() or {})[1] end
  vim.wait(30000, token)
  print(vim.fn.expand("<cword>") .. " is " .. token().type)
end, {})
"""


def test_reading_from_the_list_to_a_hit_a_failure_and_the_tail(sandbox, plugin, long_run):
    turns = [{"prompt": f"Kettle {n}?", "reply": f"Boiled {n}."} for n in range(110)]
    turns[5]["reply"] = "Filler.\n" * 80 + "```py\nreturn limescale\n```\n" + "Filler.\n" * 80
    turns[-1] |= {"trace": [FAILED], "usage": {"input_tokens": 123_456_789, "output_tokens": 900}}
    others = [{"prompt": f"Other {n}", "session": f"other {n}"} for n in range(9)]
    sandbox.log(*others, *(turn | {"session": "kettle"} for turn in turns))
    configure(sandbox, ENABLE + SAY_KIND)
    with Terminal(sandbox, program("nvim"), columns=90, lines=26) as nvim:
        nvim.enter(":Apx sessions")
        nvim.see("Kettle 0?", "123M tokens in", "Other 1")
        nvim.enter()
        screen = nvim.see("Boiled 109.", "1 action, 1 failed")
        assert screen.split("\n")[-3].startswith("Kettle 0?") and ".apx.md" not in screen
        nvim.type("gg")
        nvim.see("Boiled 0.")
        sandbox.log({"session": "kettle", "prompt": "Tea?", "reply": "Poured."})
        nvim.see("2 new messages")
        nvim.type("G")
        nvim.see("Poured.")

        nvim.enter("?Bash")
        nvim.type("zv")
        nvim.see("✗ Bash boil — exit 3 OSError: no water")
        nvim.type("K")
        nvim.see("the last 14 of 1,000 lines")
        nvim.enter()
        assert "␛" not in nvim.see("Step 1 of 1", "    OSError: no water")

        nvim.enter(":Apx search limescale")
        nvim.see("1 hit.")
        nvim.enter()
        nvim.see("Filler.", "return limescale")
        nvim.enter(":Kind")
        nvim.see("limescale is match")
        nvim.enter("b:Kind")
        nvim.see("return is keyword")

        nvim.enter(":Apx search boiled")
        nvim.see("The newest 50 hits")
        nvim.enter("G")
        nvim.see("Boiled 59.", "Boiled 58.")

        nvim.enter(":Apx tail")
        nvim.see("Following", "Poured.")
        bursts = 50 if long_run else 6
        for burst in range(bursts):
            if burst == bursts // 2:
                nvim.enter(":botright new")
            now = clock.stamp(clock.now())
            for turn in range(burst % 7):
                append(sandbox, row(f"Words {turn}. " * 30, now, trace=[{"tool": "boil"}] * 4))
            append(sandbox, row(f"End of burst {burst}.", now))
            assert "Paused" not in nvim.see(f"End of burst {burst}.")
        assert "boil" not in nvim.screen()
        nvim.enter(":quit")
        nvim.type("k")
        append(sandbox, row("Unseen.", clock.stamp(clock.now())))
        nvim.see("Paused · 1 new message · G resumes")
        nvim.type("G")
        assert "Paused" not in nvim.see("Unseen.")


def test_the_first_notice_does_not_wait_for_enter(sandbox, plugin):
    sandbox.settings("")
    configure(sandbox)
    with Terminal(sandbox, program("nvim"), columns=80, lines=24) as nvim:
        assert "Press ENTER" not in nvim.see("apx-ls logs this project")
