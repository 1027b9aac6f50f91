"""The reference pages, held against the code."""

import re
from dataclasses import fields, is_dataclass

import pytest

from apx_ls.cli.main import SUBCOMMANDS
from apx_ls.commands.arguments import Filters
from apx_ls.commands.table import COMMANDS
from apx_ls.home.settings import Settings
from apx_ls.shapes import fields_of
from support.peers import ROOT


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def names(shape):
    return set(fields_of(shape))


def test_the_reference_lists_every_command_with_its_arguments():
    rows = dict(re.findall(r"(?m)^\| `(apx\.\w+)` \|([^|]*)\|", page("commands.md")))
    assert list(rows) == list(COMMANDS)
    for name, command in COMMANDS.items():
        listed = set(re.findall(r"`(\w+)`", rows[name]))
        listed |= names(Filters) if "filters" in rows[name] else set()
        assert listed == names(command.arguments), name
        assert re.findall(r"\*\*`(\w+)`", rows[name]) == list(filter(None, [command.bare])), name
    subcommands = [name for listed in SUBCOMMANDS.values() for name in listed]
    assert [name for name in subcommands if f"`{name}" not in page("commands.md")] == []


def test_the_settings_page_lists_every_setting():
    sections = [field for field in fields(Settings) if is_dataclass(field.type)]
    keys = {f"{section.name}.{key}" for section in sections for key in names(section.type)}
    assert set(re.findall(r"(?m)^\| `(\w+\.\w+)` ", page("settings.md"))) == keys


@pytest.mark.parametrize(
    "path", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(path):
    text = path.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        file = path.parent / target if target else path
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
