"""The packaged extension in one real VS Code window, which all of these scenarios share."""

import json
import os
import random
import re
import signal
import time
from shutil import which
from string import ascii_uppercase

import pytest
from playwright.sync_api import expect

from apx_ls import clock
from apx_ls.db.query import query_syntax
from support.gemini import Gemini, Tool, edit
from support.openai_endpoint import Hold, OpenAIEndpoint, Status
from support.rows import append, row
from support.sandbox import Sandbox, eventually
from support.secrets import GITHUB_TOKEN
from support.slow_search import slow_search
from support.story import ASKED, reformatted_and_moved, shell, write
from vscode.code_server import CodeServer, chromium

STEP = {"tool": "Bash", "args": {"command": "make lint"}, "result": "clean"}


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("vscode"))


@pytest.fixture(scope="module")
def model(sandbox):
    with OpenAIEndpoint(sandbox) as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
def gemini(sandbox):
    with Gemini(sandbox) as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
def code(sandbox, model, gemini, vsix):
    (sandbox.project / "cart.py").write_text("def total(lines):\n    return sum(lines)\n")
    code = CodeServer(sandbox)
    code.run("--install-extension", vsix)
    return code


@pytest.fixture(scope="module")
def opened(code, sandbox):
    with chromium(sandbox) as browser, code.window(browser, sandbox.project) as window:
        window.wait_until_running()
        window.show_sidebar()
        yield window


@pytest.fixture
def window(opened, sandbox, request):
    yield opened
    opened.page.screenshot(path=sandbox.folder / f"{request.node.name}.png")
    opened.clear()
    if not opened.sidebar.is_visible():
        opened.show_sidebar()


def said(sandbox, *filters):
    return [message["body"] for message in sandbox.tail(*filters)]


def test_tail_search_select_and_save(window, sandbox):
    reply = "Two causes.\nTotals are rounded once, in ö😋 cents.\nTax is not."
    turn = {"runtime": "codex", "session": "cents", "prompt": "Why a cent off?", "reply": reply}
    [logged] = sandbox.log(turn | {"trace": [STEP]})
    window.tail("runtime")
    expect(window.line("**1 action**")).to_be_visible()
    expect(window.line("make lint")).to_be_hidden()
    window.line("**1 action**").click(position={"x": 30, "y": 5})
    expect(window.line("make lint")).to_be_visible()

    window.command("APX: Search Messages")
    hint = window.field("Search messages").get_attribute("placeholder")
    assert all(term.rstrip(ascii_uppercase) in hint for term in query_syntax())
    window.field("Search messages").press_sequentially("agent:codex ROUNDED")
    window.choose("Totals are rounded once")
    expect(window.line("# Why a cent off?")).to_be_visible()
    expect(window.editor.locator(".inline-folded")).to_be_visible()
    window.select_line("Totals are rounded")
    window.code_action("Save as project note")
    expect(window.field("(1/2)")).to_have_value(re.compile("^Totals are rounded once"))
    window.name_note("Rounding", kind="Decision")
    window.reply("Saved the note in .apc/notes/", "Open Note")

    expect(window.line("## Rounding")).to_be_visible()
    expect(window.tree_row("Rounding")).to_contain_text("decision")
    block = r"## Rounding\n_[^_\n]+_\n\nTotals are rounded once, in ö😋 cents\.\n\n"
    closing = rf"[^\n]*ecision[^\n]*codex[^\n]*{logged['ids'][1]}[^\n]*\n"
    assert re.search(block + closing, sandbox.notes_text()), sandbox.notes_text()


def test_following_moves_only_for_a_reader_at_the_end(window, sandbox):
    def arrive(*names):
        turn = {"channel": "feed", "trace": [STEP]}
        sandbox.log(*(turn | {"session": name, "reply": f"Row {name}."} for name in names))
        expect(window.tree_row(f"Row {names[-1]}.")).to_be_visible()

    arrive(*"abcdefghijkl")
    window.tail("feed")
    arrive("first")
    expect(window.line("Row first.")).to_be_in_viewport()

    window.select_line("Row first.")
    arrive("second")
    window.page.wait_for_timeout(700)
    expect(window.status_bar).to_contain_text("10 selected")
    expect(window.line("Row second.")).to_be_hidden()
    expect(window.status_bar).to_contain_text("Paused, 1 new message")
    sandbox.run("forget", "--session", "l", "--yes")
    expect(window.line("This message was forgotten.")).to_be_in_viewport()
    window.status_bar.get_by_text("Resume").click()
    expect(window.line("Row second.")).to_be_in_viewport()

    window.page.wait_for_timeout(700)
    window.editor.hover()
    for _ in range(5):
        window.page.mouse.wheel(0, -120)
    expect(window.status_bar).to_contain_text("Paused")
    window.line("Row j.").click()
    window.press("Control+Home")
    expect(window.line("# Following")).to_be_in_viewport()
    arrive("third")
    window.page.wait_for_timeout(700)
    expect(window.line("# Following")).to_be_in_viewport(timeout=1000)
    window.press("Control+End")
    expect(window.status_bar).not_to_contain_text("Paused")


def test_bursts_leave_a_tail_following_and_folded_whether_or_not_it_is_active(
    window, sandbox, long_run
):
    window.tail()
    bursts, chance = 50 if long_run else 8, random.Random(1)
    for burst in range(bursts):
        if burst == bursts // 2:
            window.command("View: New Editor Group to the Right")
            window.open_file("cart.py")
        elif burst % 4 == 1:
            window.press("Control+b")  # The side bar comes or goes, and the text wraps anew.
        for turn in range(chance.randint(1, 14)):
            words = "A line that is long enough to wrap. " * chance.randint(1, 9) + "\n"
            body, now = words * chance.randint(1, 12), clock.stamp(clock.now())
            append(sandbox, row(body, now, session_id=f"burst {turn}", trace=[STEP] * 5))
            time.sleep(chance.choice([0, 0, 0.02, 0.15]))
        append(sandbox, row(f"End of burst {burst}.", clock.stamp(clock.now()), trace=[STEP]))
        expect(window.line(f"End of burst {burst}.", anywhere=True)).to_be_in_viewport()
        assert "Paused" not in window.status_bar.inner_text()
    expect(window.line("make lint", anywhere=True)).to_have_count(0)


def test_a_long_conversation_is_whole_and_a_hit_a_failure_and_news_show_in_it(window, sandbox):
    turns = [{"prompt": f"Kettle {n}?", "reply": f"Boiled {n}."} for n in range(110)]
    turns[5]["reply"] = "Filler.\n" * 80 + "```py\nreturn limescale\n```\n" + "Filler.\n" * 80
    output = "\x1b[32mok\x1b[0m\n" * 999 + "\x1b[31mOSError: no water\x1b[0m"
    turns[-1]["trace"] = [STEP | {"result": {"output": output, "exit_code": 3}}]
    sandbox.log(*(turn | {"session": "kettle"} for turn in turns))

    window.command("APX: Search Messages")
    window.field("Search messages").fill("limescale agent:nobody")
    window.choose("There are hits without agent:nobody")
    window.choose("return limescale")
    expect(window.line("return limescale")).to_be_in_viewport()
    expect(window.page.locator(".tab.active")).to_have_text("Kettle 0")
    expect(window.editor.locator(".cdr[class*=TextEditorDecorationType]")).to_have_count(1)
    keyword = window.line("return limescale").locator("span span", has_text=re.compile("^return$"))
    plain = window.line("Filler.").locator("span span").last
    expect(keyword).not_to_have_class(plain.get_attribute("class"))
    window.wait_until_drawn()
    window.press("Control+Home")
    expect(window.line("Boiled 0.")).to_be_in_viewport()

    sandbox.log({"session": "kettle", "prompt": "Tea?", "reply": "Poured."})
    window.status_bar.get_by_text("Paused, 2 new messages").click()
    expect(window.line("Poured.")).to_be_in_viewport()
    window.use_lens("Show actions", window.line("**Exit 3**"))
    expect(window.line("**Exit 3** · the last 20 of 1,000 lines")).to_be_in_viewport()
    window.go_to_end(window.lens("Show all of it"))
    expect(window.editor).not_to_contain_text("␛")
    window.use_lens("Show all of it", window.tab("Step 1 of 1"))
    expect(window.line("    OSError: no water")).to_be_in_viewport()

    window.command("APX: Search Messages")
    window.field("Search messages").fill("boiled")
    expect(window.row("Boiled 105.")).to_be_visible()
    expect(window.row("Poured.")).to_be_hidden()
    window.press("ArrowUp")
    expect(window.row("Show more hits")).to_be_visible()
    window.press("Enter")
    expect(window.line("The newest 50 hits")).to_be_visible()
    window.go_to_end(window.lens("Show more hits"))
    window.use_lens("Show more hits", window.line("Boiled 59."))
    expect(window.line("Boiled 59.")).to_be_in_viewport()


def test_the_picker_goes_on_from_a_slow_searchs_first_hits(window, sandbox):
    with slow_search(sandbox):
        window.command("APX: Search Messages")
        window.field("Search messages").fill("quokka")
        expect(window.row("old quokka")).to_be_visible()
        expect(window.row("new quokka")).to_be_visible()
        expect(window.row("still being searched")).to_be_hidden()
    window.press("Escape")


def test_an_unbacked_claim_is_marked_and_underlined(window, sandbox):
    red = {"tool": "Bash", "args": {"command": "pytest -q"}, "result": {"exit_code": 1}}
    sandbox.log(
        {"session": "claim", "prompt": "Fix it", "reply": "All tests pass.", "trace": [red]}
    )
    window.tree_row("Fix it").click()
    expect(window.line("⚠ unbacked claim")).to_be_visible()
    expect(window.editor.locator(".squiggly-warning")).to_be_visible()


def test_a_view_cannot_be_changed_and_its_text_is_inert(window, sandbox):
    sandbox.log({"session": "inert", "reply": "Press $(alert) [here](command:apx.ui.forget)"})
    window.tree_row("Press $(alert) [here]").click()
    window.select_line("    Press $(alert)")
    window.press("Delete")
    expect(window.status_bar).to_contain_text("A view is read-only")
    expect(window.line("    Press $(alert) [here]")).to_be_visible()

    window.command("APX: Forget a Message")
    window.choose("A conversation")
    window.choose("Press $(alert)")
    expect(window.notification("Forget 1 message")).to_contain_text("(command:apx.ui.forget)")
    window.reply("Forget 1 message", "Forget")
    expect(window.notification("Forgot 1 message")).to_be_visible()
    expect(window.page.locator(".tab")).to_have_count(0)


def test_forgetting_clears_the_view_and_the_sidebar_and_leaves_other_tabs(window, sandbox):
    for name, said in (("stays", "Plan the rebate"), ("goes", "Drop the coupon")):
        sandbox.log({"session": name, "prompt": said, "reply": f"Use zqxjkw-{name}."})
        window.tree_row(said).click()
        window.tab(said).dblclick()
    sandbox.log({"session": "titled", "prompt": "Is zqxjkw-goes valid?"})
    expect(window.tree_row("Is zqxjkw-goes valid?")).to_be_visible()
    sandbox.run("forget", "--text", "--yes", stdin="zqxjkw-goes")
    expect(window.line("Use [forgotten].")).to_be_visible()
    expect(window.tree_row("Is [forgotten] valid?")).to_be_visible()

    sandbox.run("forget", "--session", "goes", "--yes")
    expect(window.page.locator(".tab")).to_have_count(1)
    expect(window.line("Use zqxjkw-stays.")).to_be_visible()


def test_a_secret_from_the_lens_leads_to_the_redacted_save(window, sandbox):
    sandbox.log({"session": "key", "prompt": "Which key?", "reply": f"Use this.\n{GITHUB_TOKEN}"})
    window.tree_row("Which key?").click()
    window.use_lens("Save as project note", window.picker)
    window.name_note("The deploy key")
    window.reply("line 2", "Save with secrets redacted")
    eventually(lambda: "## The deploy key" in sandbox.notes_text())

    window.command("APX: Export Conversation")
    window.choose("Which key?")
    window.choose("JSON")
    expect(window.field("Export to")).to_have_value(str(sandbox.home / "Which-key.json"))
    window.press("Enter")
    expect(window.notification("Exported to")).to_be_visible()
    exported = (sandbox.home / "Which-key.json").read_text("utf-8")
    assert json.loads(exported)["messages"][0]["body"] == "Which key?"
    assert GITHUB_TOKEN not in exported + sandbox.notes_text()


def test_a_long_reply_from_the_context_menu_is_edited_first(window, sandbox):
    sandbox.log({"session": "long", "prompt": "Say it all", "reply": "Many words here.\n" * 600})
    window.tree_row("Say it all").click()
    window.context_menu("Many words here.", "Save as Project Note")
    window.name_note("In short")
    window.reply("8,000", "Edit, then save as project note")
    expect(window.page.locator(".tab.active.dirty")).to_be_visible()
    window.line("Many words here.").click()
    window.press("Control+a")
    window.page.keyboard.insert_text("Few words.\nAnd more.")
    window.select_line("Few words.")
    window.code_action("Save as project note")
    window.name_note("A part")
    eventually(lambda: re.search(r"## A part\n_.+_\n\nFew words\.\n\n_from ", sandbox.notes_text()))
    window.use_lens("Save as project note", window.picker)
    window.name_note()
    expect(window.page.locator(".tab.dirty")).to_have_count(0)
    assert re.search(
        r"## In short\n_.+_\n\nFew words\.\nAnd more\.\n\n_from ", sandbox.notes_text()
    )
    window.command("View: Close All Editors")
    window.tree_row("In short").hover()
    window.tree_row("In short").get_by_role("button", name="Open the Note's Conversation").click()
    expect(window.page.locator(".tab.active")).to_have_text("Say it all")


def test_a_note_is_replaced_and_then_retired(window, sandbox):
    def statuses():
        return [(note["body"], note["status"]) for note in sandbox.json("notes", "parcels")]

    sandbox.run("note", "-t", "Parcels", "--kind", "decision", "By post.")
    window.command("APX: Replace a Note")
    window.choose("Parcels")
    window.select_line("By post.")
    window.page.keyboard.type("By bike.")
    window.page.keyboard.press("ControlOrMeta+s")
    expect(window.field("Save as project note")).to_have_value("Parcels")
    window.page.keyboard.press("Escape")
    window.select_line("By bike.")
    window.code_action("Save as project note")
    window.answer("Save as project note", "Parcels")
    expect(window.notification("Saved the note")).to_be_visible()
    assert statuses() == [("By bike.", "standing"), ("By post.", "replaced")]

    window.command("APX: Show the Notes as an Agent Gets Them")
    expect(window.line("| By bike.")).to_be_visible()
    window.command("APX: Retire a Note")
    window.choose("Parcels")
    window.answer("Retire the note", "We ship nothing.")
    expect(window.notification("Retired: Parcels")).to_be_visible()
    expect(window.line("| By bike.")).to_be_hidden()
    assert statuses() == [("By bike.", "retired"), ("By post.", "replaced")]


def test_ask_about_a_selection_streams_and_can_be_cancelled(window, sandbox, model):
    model.script("It adds the lines up.", Hold("Let me think"))
    window.open_file("cart.py")
    window.select_line("return sum(lines)")
    window.code_action("Ask an agent about this")
    window.choose("Model")
    window.answer("Ask the model about the selection", "What does this do?")
    expect(window.line("It adds the lines up.")).to_be_visible()
    assert "From cart.py, line 2" in model.requests[-1]["messages"][-1]["content"]

    window.command("APX: Continue Conversation")
    window.choose("What does this do?")
    window.answer("Continue", "And then?")
    expect(window.line("Let me think")).to_be_visible()
    window.status_bar.get_by_text("Stop assistant").click()
    expect(window.line("_Cancelled._")).to_be_visible()
    assert "It adds the lines up." in json.dumps(model.requests[-1]["messages"])


def test_exec_recall_and_compact(window, sandbox, model):
    model.script(Status(429))
    window.command("APX: Ask a Model")
    window.answer("Ask the model", "Are you busy?")
    expect(window.notification("429")).to_be_visible()

    turns = [{"session": "kiln", "prompt": f"Kiln step {n}?", "reply": "Fire."} for n in range(20)]
    sandbox.log(*turns, {"session": "glaze", "reply": "The celadon glaze needs reduction."})
    window.command("APX: Search Messages")
    window.field("Search messages").fill(r"cel\w+ glaze")
    window.picker.get_by_role("button", name="Use a regular expression").click()
    expect(window.row("celadon glaze")).to_be_visible()
    window.picker.get_by_role("button", name="Use a regular expression").click()
    # A query with hits in between, so that the offer below is not that of the query before.
    window.field("Search messages").fill("kiln step")
    expect(window.row("Kiln step 19?")).to_be_visible()
    window.field("Search messages").fill("what does a celadon need?")
    window.choose("Recall what bears on this")
    window.field("Recall")
    expect(window.row("celadon glaze")).to_be_visible()
    window.choose("celadon glaze")
    expect(window.line("The celadon glaze needs reduction.")).to_be_visible()
    window.reply("Recall can also find", "No")

    model.script("They fired the kiln.")
    window.command("APX: Compact")
    window.choose("Kiln step 0?")
    expect(window.line("They fired the kiln.")).to_be_visible()


def test_gemini_edits_a_file_and_the_moved_line_leads_to_its_prompt(window, sandbox, gemini):
    cart = sandbox.project / "cart.py"
    gemini.script(edit(cart, "sum(lines)", "round(sum(lines), ndigits=2)"), "Rounded it.")
    window.command("APX: Run a Coding Agent")
    window.answer("Ask gemini", "Round the total to cents")
    expect(window.line("+    return round(sum(lines), ndigits=2)")).to_be_visible()
    expect(window.lens("Allow for this turn").last).to_be_visible()
    window.reply("cart.py", "Allow")
    expect(window.line("**1 action**")).to_be_visible()

    window.open_file("cart.py")
    expect(window.lens("Last changed by gemini")).to_be_visible()
    window.line("def total").click()
    window.press("Control+Home")
    window.page.keyboard.insert_text("import math\n\n\n")
    window.press("Control+s")
    eventually(lambda: cart.read_text().startswith("import math"))
    window.line("ndigits=2").click()
    window.code_action("Why is this line here?")
    expect(window.line("Round the total to cents")).to_be_in_viewport()


def test_a_kept_question_finds_an_answerer_and_a_request_ends_with_its_turn(
    window, sandbox, model, gemini
):
    sandbox.settings('[model]\napi_key_env = "NOT_SET"\n')
    gemini.script(Tool("run_shell_command", {"command": "touch one\ntouch two"}, "I will."))
    window.command("APX: Ask a Model")
    window.answer("Ask the model", "Make two files")
    expect(window.row("VS Code's model")).to_be_visible()
    window.choose("gemini")
    expect(window.notification("gemini asks to run")).to_be_visible()
    expect(window.line("touch two")).to_be_visible()
    window.use_lens("Stop", window.line("_Cancelled._"))
    expect(window.notification("gemini asks to run")).to_be_hidden()
    expect(window.status_bar).not_to_contain_text("waiting for your answer")
    expect(window.notification("Cancelled")).to_be_hidden()

    model.script(Status(503), "In cents.")
    window.command("APX: Ask a Model")
    window.answer("Ask the model", "In which unit?")
    window.choose("Set one up")
    expect(window.status_bar).to_contain_text("Save asks your question")
    expect(window.line("NOT_SET")).to_be_visible()
    window.command("File: Toggle Auto Save")
    asked = len(model.requests)
    window.line("NOT_SET").click()
    window.press("Control+Shift+K")
    eventually(lambda: "NOT_SET" not in (sandbox.apx_home / "apx-ls.toml").read_text("utf-8"))
    window.command("File: Toggle Auto Save")
    expect(window.status_bar).to_contain_text("Save asks your question")
    assert len(model.requests) == asked
    window.press("Control+s")
    window.reply("503", "Try Again")
    expect(window.line("In cents.")).to_be_visible()


def test_send_through_gemini_makes_a_thread(window, sandbox, gemini):
    gemini.script("Ship it.")
    window.command("APX: Send from One Agent")
    window.choose("gemini")
    window.answer("Send to gemini", "builder")
    window.answer("builder → gemini", "May I ship?")
    expect(window.line("## gemini → builder")).to_be_visible()
    expect(window.tree_row("builder ⇄ gemini")).to_be_visible()
    assert said(sandbox, "--channel", "a2a") == ["May I ship?", "Ship it."]


def test_chat_answers_with_memory_and_logs_its_turns(window, sandbox, model):
    sandbox.run("note", "--title", "Ports", "The staging proxy listens on port 7411.")
    model.script("On 7411.", Status(400, "no quota"))
    window.chat("@apx which port does the staging proxy use?")
    window.chat_panel.get_by_role("button", name="Save as project note").click()
    window.name_note("The port")
    eventually(lambda: re.search(r"## The port\n_.+_\n\nOn 7411\.", sandbox.notes_text()))
    assert "listens on port 7411" in model.requests[-1]["messages"][0]["content"]

    window.chat("@apx and production?")
    expect(window.chat_panel).to_contain_text("no quota")
    assert {"role": "assistant", "content": "On 7411."} in model.requests[-1]["messages"]
    turns = sandbox.tail("--agent", "apx")
    assert [message["type"] for message in turns] == ["user", "agent"] * 2
    assert turns[1]["meta"]["recalled"] and turns[3]["meta"]["failed"]

    window.chat("@apx /tail exec")
    expect(window.chat_panel.get_by_role("button", name="Follow")).to_be_visible()
    window.chat("@apx /search 7411")
    window.chat_panel.locator("li", has_text="On 7411.").last.locator("a").click()
    expect(window.line("which port does the staging proxy use?")).to_be_visible()
    window.command("View: Toggle Secondary Side Bar")


def test_a_chat_goes_on_after_a_stop_a_failure_a_time_out_and_a_reload(window, sandbox, model):
    def ask(prompt, answer):
        model.script(answer)
        count = len(model.requests)
        window.chat(f"@apx {prompt}")
        return json.dumps(eventually(lambda: model.requests[count:], 90)[0])

    def ended(count):
        def replies():
            return [each for each in sandbox.tail("--session", session) if each["type"] == "agent"]

        reply = eventually(lambda: replies()[count - 1 :])[-1]
        return reply["meta"].get("status", "ok"), reply["body"]

    window.command("Companion: New Chat")
    expect(window.notification("The new chat is open")).to_be_visible()
    ask("task one", Hold("Half of one"))
    session = sandbox.tail("--agent", "apx")[-1]["session"]
    expect(window.chat_panel).to_contain_text("Half of")
    expect(window.status_bar).to_contain_text("Stop @apx")
    window.press("Control+Escape")
    assert ended(1) == ("cancelled", "Half of one")

    told = ask("task two", Status(400, "retired"))
    assert "task one" in told and "Half of one" in told
    assert ended(2)[0] == "failed"
    sandbox.settings("[model]\ntimeout_seconds = 3")
    assert "task two" in ask("task three", Hold("Half of three"))
    expect(window.chat_panel).to_contain_text("Timed out")
    assert ended(3) == ("failed", "Half of three")
    sandbox.settings("")

    told = ask("task four", Hold())
    assert "task three" in told and "Half of three" in told
    window.tree_row("task one").click()
    expect(window.tab("task one")).to_be_visible()
    window.go_to_end(window.line("Waiting for a reply"))
    window.use_lens("Stop", window.line("Waiting for a reply"), "hidden")
    assert ended(4) == ("cancelled", "")

    sandbox.log({"channel": "kept", "reply": "Linted.", "trace": [STEP]})
    window.tail("kept")
    window.line("**1 action**").click(position={"x": 30, "y": 5})
    expect(window.line("make lint")).to_be_visible()
    ask("task five", Hold("Half of five"))
    expect(window.chat_panel).to_contain_text("task five")
    window.command("Developer: Reload Window")
    assert ended(5)[0] == "cancelled"
    window.wait_until_running()
    expect(window.line("make lint")).to_be_visible()
    window.command("View: Toggle Secondary Side Bar")


def test_another_extension_logs_a_turn(window, sandbox):
    window.command("Companion: Log a Turn")
    expect(window.notification("Companion logged on exec")).to_be_visible()
    assert said(sandbox, "--agent", "companion") == ["Is the API there?", "It is."]


def test_from_a_reformatted_and_moved_line_to_its_prompt_and_diff(window, sandbox):
    story = reformatted_and_moved(sandbox)
    window.open_file("offers.py")
    window.line("loyal").click(position={"x": 3, "y": 5})
    window.command("APX: Toggle Agent Blame on the Current Line")
    [label] = eventually(window.annotations)
    assert label.startswith(f"{ASKED} · codex, ") and label.endswith(" ago")
    window.command("Show or Focus Hover")
    hover = window.page.locator(".monaco-hover", has_text="This turn")
    expect(hover).to_contain_text(ASKED)
    expect(hover).to_contain_text("Five percent keeps the margin.")
    window.page.screenshot(path=sandbox.folder / "blame-hover.png")
    hover.get_by_text("Show the turn's diff").click()
    expect(window.page.locator(".tab.active")).to_contain_text(f"prices.py · {ASKED}")
    expect(window.editor.locator(".editor.modified")).to_contain_text("percent_of(order")
    expect(window.editor.locator(".editor.original")).not_to_contain_text("discount")
    window.page.screenshot(path=sandbox.folder / "blame-diff.png")

    window.open_file("offers.py")
    window.command("APX: Toggle Agent Blame in the Margin")
    eventually(lambda: window.annotations()[::2] == [f"│ {ASKED} · codex,", "│"])
    window.page.screenshot(path=sandbox.folder / "blame-margin.png")
    window.command("APX: Toggle Agent Blame in the Margin")
    eventually(lambda: not window.annotations())

    steps = write("one.py", "one = 1\n"), write("two.py", "two = 2\n"), shell("black .")
    story.turn("Count to two", *steps, ts=None)
    window.tree_row("Count to two").click()
    window.use_lens("Show diff", window.tab("Count to two (incomplete)"))
    expect(window.notification("`black .` may have changed files")).to_be_visible()
    expect(window.editor).to_contain_text(re.compile(r"two\s=\s2"))


def test_every_command_of_the_manifest_is_registered(window):
    window.command("Companion: List Unregistered Commands")
    expect(window.notification("Unregistered")).to_contain_text("Unregistered: []")


def test_upkeep_commands_report(window, sandbox):
    window.command("APX: Capture Agents' Sessions Now")
    expect(window.notification("nothing new")).to_be_visible()
    window.command("APX: Link")
    window.answer("Link this folder", "")
    expect(window.notification("already uses the log")).to_be_visible()
    window.command("APX: Set Up This Project")
    window.reply("Add a line to AGENTS.md", "Yes")
    eventually((sandbox.project / "AGENTS.md").exists)
    window.command("APX: Check the Project")
    expect(window.page.locator(".tab.active")).to_contain_text("Doctor")


def test_the_debug_log_reaches_the_output_channel(window, code):
    code.configure({"apx.verbose": True})
    window.command("APX: Show Server Output")
    ran = re.compile(r"ran\scommand=apx\.\w+\sms=")
    output = window.page.locator(".part.panel .view-lines")
    expect(output).to_contain_text(re.compile(r"apx-ls\[\d+\]"))
    window.command("APX: Refresh Sidebar")
    expect(output).to_contain_text(ran)
    code.configure({})
    window.command("View: Toggle Panel Visibility")


def test_a_crashed_server_comes_back_and_follows_again(window, sandbox, code):
    def crash():
        [server] = code.language_servers()
        os.kill(server, signal.SIGKILL)
        return server

    sandbox.log({"channel": "crash", "reply": "Before."})
    window.tail("crash")
    for reply in ("After one.", "After two."):
        crash()
        sandbox.log({"channel": "crash", "reply": reply})
        expect(window.line(reply)).to_be_visible()
        expect(window.page.locator(".tab")).to_have_count(1)
    crash()
    expect(window.status).to_contain_text("APX: stopped")
    window.reply("crashed 3 times", "Restart")
    window.wait_until_running()


def test_a_wrong_server_path_is_explained_and_can_be_put_right(window, code):
    for path, reason in (("apx-ls", "not the full path"), (which("false"), "did not start")):
        code.configure({"apx.serverPath": path})
        expect(window.notification(reason)).to_be_visible()
        window.command("Notifications: Clear All Notifications")
    code.configure({})
    window.wait_until_running()
