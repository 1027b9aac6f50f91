"""A VS Code window, worked with keys and mouse as a person would."""

import re

from playwright.sync_api import expect

PATIENCE_MS = 90_000
"""Only ends a test that has failed."""

# VS Code asks for actions and lenses up to 250 ms after a change, on the same page's timers.
_AT_REST = """editor => new Promise(done => {
    const finish = () => { changes.disconnect(); done(); };
    let timer = setTimeout(finish, 350);
    const changes = new MutationObserver(() => {
        clearTimeout(timer);
        timer = setTimeout(finish, 350);
    });
    changes.observe(editor, { subtree: true, childList: true });
})"""
_ENTER_TEXT = """(field, text) => {
    field.value = text;
    field.dispatchEvent(new Event("input"));
}"""

expect.set_options(timeout=PATIENCE_MS)


class Window:
    def __init__(self, page):
        self.page = page
        page.set_default_timeout(PATIENCE_MS)
        self.press = page.keyboard.press
        self.editor = page.locator(".editor-group-container.active .editor-instance")
        self.picker = page.locator(".quick-input-widget")
        self.status = page.locator('[id="apx-ls.apx-ls.status"]')
        self.status_bar = page.locator(".part.statusbar")
        self.chat_panel = page.locator(".interactive-session")
        self.sidebar = page.locator(".part.sidebar")

    def wait_until_running(self):
        expect(self.status.locator(".codicon-check")).to_be_visible()

    def command(self, title):
        self._quick_open(f">{title}", title)

    def _quick_open(self, typed, row):
        self.press("F1")
        field = self.picker.locator("input[type=text]")
        expect(field).to_have_value(">")
        # Keys would go to an editor that opens at this moment, and takes the focus.
        field.evaluate(_ENTER_TEXT, typed)
        # Until the list is filtered, the row may stand where another is about to.
        self.row(row).filter(has=self.page.locator(".highlight")).click(no_wait_after=True)

    def wait_until_drawn(self):
        self.editor.evaluate(_AT_REST)

    def row(self, text):
        return self.picker.locator(".quick-input-list .monaco-list-row", has_text=text).first

    def choose(self, text):
        self.row(text).click()

    def field(self, title):
        expect(self.picker.locator(".quick-input-title")).to_contain_text(title)
        expect(self.picker).to_be_visible()
        return self.picker.locator("input[type=text]")

    def answer(self, title, text):
        field = self.field(title)
        field.fill(text)
        field.press("Enter")

    def open_file(self, name):
        self._quick_open(name, name)
        expect(self.page.locator(".editor-group-container.active .tab.active")).to_contain_text(
            name
        )

    def line(self, text, anywhere=False):
        """Only lines on screen exist, and the editor draws their spaces as no-break spaces."""
        pattern = re.compile(re.escape(text).replace(r"\ ", r"\s"))
        return (
            (self.page if anywhere else self.editor).locator(".view-line", has_text=pattern).first
        )

    def select_line(self, text):
        self.line(text).click(position={"x": 40, "y": 5})  # Past the lightbulb.
        self.press("End")
        self.press("Shift+Home")

    def code_action(self, title):
        action = self.page.locator(".action-widget .monaco-list-row", has_text=title).first
        # The lightbulb's own request, just after a selection, would cancel ours.
        self.wait_until_drawn()
        self.press("Control+.")
        # The menu ignores clicks until the mouse has moved over it.
        action.hover(force=True)
        action.click()

    def context_menu(self, line, title):
        self.line(line).click(button="right", position={"x": 60, "y": 5})
        self.page.get_by_role("menuitem", name=re.compile(f"^{title}")).hover()
        self.press("Enter")

    def chat(self, query):
        self.command("Companion: Open Chat")
        self.answer("Chat", query)

    def lens(self, title):
        return self.editor.locator(".codelens-decoration a", has_text=title)

    def use_lens(self, title, effect, state="visible"):
        """VS Code redraws and moves lenses at any time, so this aims at the lens, not its place."""
        lens = self.lens(title).locator("visible=true").last
        lens.wait_for()
        self.wait_until_drawn()  # One that has just been scrolled to has no command yet.
        lens.dispatch_event("mousedown")
        effect.wait_for(state=state)

    def go_to_end(self, sight):
        """A view that has just opened may still scroll to its first line."""
        self.editor.locator(".codelens-decoration a:visible").first.wait_for()
        self.wait_until_drawn()
        self.press("Control+End")
        sight.wait_for()

    def tab(self, text):
        return self.page.locator(".tab.active", has_text=text)

    def annotations(self):
        """The texts that extensions draw before and after lines, which are in no element."""
        drawn = """spans => spans.flatMap(span => ["::before", "::after"]
            .map(side => getComputedStyle(span, side).content))"""
        texts = self.editor.locator(".view-line span span").evaluate_all(drawn)
        return [words for text in texts if text != "none" and (words := text.strip('"').strip())]

    def notification(self, text):
        return self.page.locator(".notification-toast", has_text=text).first

    def reply(self, notification, button):
        self.notification(notification).get_by_text(button, exact=True).click()

    def name_note(self, title=None, kind="Plain note"):
        field = self.field("Save as project note (1/2)")
        if title:
            field.fill(title)
        field.press("Enter")
        self.choose(kind)

    def tail(self, channel="All channels"):
        self.command("APX: Tail Messages")
        self.field("Follow which channel?")
        self.choose(channel)
        expect(self.page.locator(".tab.active")).to_contain_text("Following")

    def show_sidebar(self):
        self.command("View: Show APX")

    def tree_row(self, text):
        return self.sidebar.locator(".monaco-list-row", has_text=text).first

    def clear(self):
        self.press("Escape")
        self.command("Notifications: Clear All Notifications")
        self.command("View: Close All Editors")
