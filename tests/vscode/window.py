"""A VS Code window, worked with keys and mouse as a person would."""

import re
from contextlib import suppress

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

PATIENCE_MS = 90_000
"""Only ends a test that has failed."""
ATTEMPT_MS = 3000

expect.set_options(timeout=PATIENCE_MS)


def persist(attempt):
    for _ in range(PATIENCE_MS // ATTEMPT_MS):
        with suppress(PlaywrightTimeout):
            return attempt()
    return attempt()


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
        def find():
            self.press("F1")
            self.picker.locator("input[type=text]").fill(typed, timeout=ATTEMPT_MS)
            self.row(row).click(timeout=ATTEMPT_MS, no_wait_after=True)

        # An editor that opens late takes the focus, which closes the palette.
        persist(find)

    def row(self, text):
        return self.picker.locator(".quick-input-list .monaco-list-row", has_text=text).first

    def choose(self, text):
        self.row(text).click()

    def field(self, title):
        expect(self.picker.locator(".quick-input-title")).to_contain_text(title)
        expect(self.picker).to_be_visible()
        return self.picker.locator("input[type=text]")

    def answer(self, title, text):
        self.field(title).fill(text)
        self.press("Enter")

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

        def find():
            if not self.page.locator(".action-widget").is_visible():
                self.press("Control+.")
            action.wait_for(timeout=ATTEMPT_MS)

        # A request that meets the lightbulb's own, just after a selection, comes back empty.
        persist(find)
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
        """VS Code drops a click on a lens that it is replacing, as it does after each redraw."""

        def attempt():
            with suppress(PlaywrightTimeout):
                self.lens(title).last.click(timeout=ATTEMPT_MS)
            effect.wait_for(state=state, timeout=ATTEMPT_MS)

        persist(attempt)

    def go_to_end(self, sight):
        """A view that has just opened may still scroll to its first line."""

        def attempt():
            self.press("Control+End")
            sight.wait_for(timeout=ATTEMPT_MS)

        persist(attempt)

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
        self.press("Enter")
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
