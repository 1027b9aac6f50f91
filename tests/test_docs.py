"""The reference pages, held against the code."""

import re
import runpy
from dataclasses import fields, is_dataclass

import pytest

from apx_ls.commands.table import COMMANDS
from apx_ls.home.settings import Settings
from apx_ls.shapes import fields_of
from support.peers import ROOT


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def names(shape):
    return set(fields_of(shape))


def test_the_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "write-reference"))
    assert page("commands.md") == script["current"](), "Run scripts/write-reference."
    assert re.findall(r"(?m)^\| \[`(apx\.\w+)`", page("commands.md")) == list(COMMANDS)


def test_the_settings_page_lists_every_setting():
    sections = [field for field in fields(Settings) if is_dataclass(field.type)]
    keys = {f"{section.name}.{key}" for section in sections for key in names(section.type)}
    assert set(re.findall(r"(?m)^\| `(\w+\.\w+)` ", page("settings.md"))) == keys


@pytest.mark.parametrize(
    "path", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda p: p.name
)
def test_links_lead_somewhere(path):
    text = path.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        file = path.parent / target if target else path
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
