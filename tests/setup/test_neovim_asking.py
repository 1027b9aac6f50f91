"""Exec, run, send and blame in real Neovim, with real Gemini CLI and scripted models."""

import json

from support.gemini import Gemini, edit, shell
from support.neovim import configure
from support.openai_endpoint import Hold, OpenAIEndpoint, Status
from support.peers import program
from support.sandbox import eventually
from support.terminal import Terminal

CART = "def total(items):\n    return sum(items)\n"


def test_asking_a_model_about_a_selection(sandbox, start_nvim):
    (sandbox.project / "cart.py").write_text(CART)
    with OpenAIEndpoint(sandbox) as model:
        model.script(Hold("It adds ", "the prices up."), "No tax.", "A summary.", Status(401))
        nvim = start_nvim("cart.py")
        nvim.select("sum(items)")
        nvim.act("Ask an agent about this")
        nvim.answer("Ask whom?", "A model (one quick call, no tools)")
        nvim.answer("Ask the model", "What does this do?")
        nvim.see("It adds")
        assert nvim.value('require("apx").status()') == "apx: waiting for a reply"
        model.release()
        nvim.see("It adds the prices up.")
        question = model.requests[0]["messages"][-1]["content"]
        assert all(part in question for part in ("What does this do?", "sum(items)", "cart.py"))

        nvim.wait('require("apx").status() == ""')
        nvim.ex("Apx reply And tax?")
        nvim.see("No tax.")
        assert "It adds the prices up." in json.dumps(model.requests[1])
        nvim.wait('require("apx").status() == ""')
        nvim.go_to("No tax.")
        nvim.ex("Apx note Tax")
        nvim.hear("Saved")

        nvim.ex("Apx recall is there any tax")
        today = sandbox.tail()[0]["ts"][:10]
        note, reply, _ = nvim.answer("Recalled", "Tax")["choices"]
        assert note.endswith(f"  note · {today}")
        assert reply.startswith("No tax.  ") and f"  assistant · {today}" in reply
        assert nvim.value('vim.fn.getline(".")') == "## Tax"
        nvim.answer("Recall can also find", "No")
        nvim.ex("Apx recall is there any tax")
        nvim.answer("Recalled", "Open these passages in a view")
        assert "    No tax." in nvim.see("# Recall `is there any tax`")
        nvim.ex(r"Apx search regex=true ^no t\w+")
        assert "_1 hit" in nvim.see("# Search")

        nvim.ex(f"Apx compact {sandbox.tail()[0]['session']}")
        nvim.hear("Compacted")
        nvim.ex("Apx exec Who am I?")
        nvim.hear("401")


def test_cancelling_a_turn(sandbox, start_nvim):
    with OpenAIEndpoint(sandbox) as model:
        model.script(Hold("Once upon "), "a time.")
        nvim = start_nvim()
        nvim.ex("Apx exec Tell a long story")
        nvim.see("Once upon")
        nvim.ex("Apx cancel")
        nvim.see("_Cancelled._")
        nvim.wait('require("apx").status() == ""')
        nvim.ex("Apx reply Go on")
        nvim.see("a time.")
        assert "Once upon" in json.dumps(model.requests[1])


def test_a_first_question_with_nothing_set_up_and_neovims_own_prompts(sandbox, plugin):
    (sandbox.project / "cart.py").write_text(CART)
    sandbox.log({"prompt": "How are prices rounded?", "reply": "Prices are rounded once."})
    configure(sandbox)
    with OpenAIEndpoint(sandbox) as model, Gemini(sandbox) as gemini:
        for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL"):
            del sandbox.env[name]
        gemini.script(edit("cart.py", "sum(items)", "sum(items, 0)"), shell("touch never"))
        model.script("Once.")
        with Terminal(sandbox, program("nvim"), "cart.py", columns=100, lines=40) as nvim:
            nvim.enter(":Apx exec Start the sum at 0")
            nvim.see("No model is set up yet", "1: gemini")
            nvim.enter("1")
            nvim.see("+    return sum(items, 0)", "Reject | Stop", "(:Apx answer)", seconds=90)
            nvim.enter(":Apx answer")
            nvim.see("1: Allow")
            nvim.enter("1")
            nvim.see("asks to run a command", "touch never")
            sandbox.run("cancel")
            eventually(lambda: "Allow" not in nvim.see("Cancelled."))  # Lenses follow the text.
            nvim.enter(":lua vim.wait(60000, function() return require('apx').status() == '' end)")
            nvim.enter(":Apx answer")
            nvim.see("No agent is waiting")

            nvim.enter(":Apx exec When are prices rounded?")
            nvim.see("2: Set a model up")
            nvim.enter("2")
            nvim.see('# name = "llama3.2"', "Your question is kept")
            nvim.enter(":autocmd TextChanged <buffer> ++once ++nested write")  # As auto-save does.
            nvim.enter(""":call append("$", 'name = "m"')""")
            assert "partly" not in nvim.see("written")
            nvim.enter(":w")
            nvim.see("only partly set up")
            nvim.enter(f""":call append("$", 'base_url = "{model.url}/v1"') | write""")
            nvim.see("Once.", "Recalled: “How are prices rounded?”")


def test_gemini_edits_a_line_and_blame_finds_the_prompt_after_it_moved(sandbox, start_nvim):
    cart = sandbox.project / "cart.py"
    cart.write_text(CART)
    with Gemini(sandbox) as gemini:
        gemini.script(
            edit(cart, "return sum(items)", "return max(sum(items), MINIMUM_CHARGE)"),
            "It has a floor now.",
            shell("echo checked-$((6 * 7))"),
            "Reviewed.",
        )
        nvim = start_nvim("cart.py")
        nvim.ex("Apx run Never charge less than the minimum")
        nvim.answer("cart.py", "Allow")
        assert "- ✓" in nvim.see("**1 action**")
        nvim.wait('require("apx").status() == ""')

        nvim.keys("q")
        nvim.see("MINIMUM_CHARGE")
        nvim.keys("ggOMINIMUM_CHARGE = 50<CR><Esc>:w<CR>")
        eventually(lambda: cart.read_text().startswith("MINIMUM"))
        nvim.wait("#vim.lsp.codelens.get(vim.fn.has('nvim-0.12') == 0 and 0 or nil) == 1")
        nvim.go_to("return max")
        nvim.act("Why is this line here?")
        assert "Never charge less than the minimum" in nvim.see("cart.py:4")
        nvim.keys("q")
        nvim.see("def total")
        nvim.ex("1Apx blame")
        assert "Never charge" not in nvim.see("cart.py:1")

        nvim.ex("Apx send from=reviewer")
        nvim.answer("To which agent?", "gemini (coding agent)")
        nvim.answer("reviewer → gemini", "Check the floor")
        nvim.answer("echo checked", "Reject")
        thread = nvim.see("- ⊘")
        assert "## gemini → reviewer" in thread and "Reviewed." in thread
