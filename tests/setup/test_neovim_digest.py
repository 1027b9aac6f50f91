"""From the digest to a conversation, and on into its agent, in real Neovim."""

from support.agents import ClaudeCode


def test_digest_then_resume_and_hand_over(sandbox, start_nvim):
    with ClaudeCode(sandbox) as agent:
        agent.skip_first_run(sandbox.project)
        agent.script("Round in öre.").ask("Where do we round?")
        sandbox.run("capture")
        nvim = start_nvim()
        nvim.ex("Apx digest")
        nvim.see("1 conversation, 1 turn")
        nvim.go_to("✓ Where do we round?")
        nvim.keys("<CR>")
        nvim.see("# Where do we round?")
        nvim.go_to("_my café")
        nvim.keys("<CR>")
        nvim.answer("Next", "Resume conversation")
        nvim.wait('vim.bo.buftype == "terminal"')
        nvim.see("Round in öre.")

        nvim.keys("<C-\\><C-n>")
        nvim.ex("Apx digest today")
        nvim.see("# Digest")
        nvim.go_to("✓ Where do we round?")
        nvim.ex("Apx! resume")
        nvim.answer("Which agent", "Claude Code")
        nvim.wait('vim.bo.buftype == "terminal"')
