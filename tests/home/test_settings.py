"""A mistake in the settings is named, stops no logging, and turns nothing on."""

import pytest
from capture.reading import bodies, capture, command
from capture.samples import Claude, write

from apx_ls.errors import ApxError
from apx_ls.home.settings import load_settings


@pytest.mark.parametrize("saved", ["{}\n", "\ufeff{}\r\n\r\n", "{}"])
def test_settings_read_the_same_however_they_were_saved(inside, saved):
    inside.settings(saved.format("[log]\r\ntool_result_bytes = 100"))
    assert (load_settings().log.tool_result_bytes, load_settings().warning) == (100, None)


@pytest.mark.parametrize(
    ("text", "cause", "pauses"),
    [
        ('[model]\nnmae = "x"', "model.nmae: is not known here; use name", False),
        ("[model]\nname = qwen\n[capture]\nskip = []", "name: Invalid value (at line 2", False),
        ("[log]\ntool_result_bytes = 0", "tool_result_bytes: must be more than 0", False),
        ("[runtimes.mine]\ncommand = 'agent --acp'", "command: must be a list", False),
        ("[colours]\nred = 1", "colours: is not known", False),
        ("[capture]\nenabeld = false", "capture.enabeld: is not known here; use enabled", True),
        ('[capture]\nenabled = "no"', "capture.enabled: must be true or false", True),
        ("[capture]\nenabled = False", "enabled: Invalid value", True),
        ("[capture]\nskip = []\n[capture]\nenabled = false", "[capture] is there twice", True),
        ("[Captrue]\non = false", "Captrue: is not known", True),
        ("[model]\nenabled = false", "model.enabled", True),
        ("[features]\ncapture = false", "features.capture", True),
        ("enabled = false", "enabled: is not known", True),
        ("capture = false", "capture: must be a table", True),
        ("capture = ", "capture: Invalid value", True),
    ],
)
def test_a_mistake_pauses_capture_only_if_it_may_be_about_capture(inside, text, cause, pauses):
    inside.settings(text)
    c = Claude(inside)
    write(c.path, c.turn("captured", "1"))
    warning = load_settings().warning
    assert "apx-ls.toml" in warning and cause in warning and ("paused" in warning) == pauses
    command(inside, "apx.log", prompt="logged")
    if pauses:
        with pytest.raises(ApxError, match=r"apx-ls\.toml"):
            capture(inside)
    else:
        capture(inside)
    assert bodies(inside) == (["logged"] if pauses else ["captured", "1", "logged"])


def test_a_mistake_sends_nothing_to_a_default_endpoint(sandbox, model):
    sandbox.settings('[model]\nbase_ulr = "http://localhost:1/v1"')
    refusal = sandbox.run("exec", "assistant", "Hi", check=False)
    assert (refusal.returncode, "base_ulr" in refusal.stderr, model.requests) == (1, True, [])


def test_a_misspelt_switch_leaves_its_features_off(inside):
    inside.settings("[features]\nblme = false\nnotes = true")
    features = load_settings().features
    assert (features.blame, features.notes) == (False, True)
