"""The scanner's rules are compiled before anyone asks for them."""

from support.sandbox import eventually


def test_a_first_command_compiles_the_rules_that_the_first_note_uses(sandbox):
    del sandbox.env["KF_RULE_CACHE_DIR"]
    folder = sandbox.apx_home / "apx-ls" / "secret-rules"
    sandbox.log({"prompt": "Are prices in cents?"})
    assert folder.is_dir()
    eventually(lambda: any(folder.iterdir()))
    # It may come while they are being compiled.
    sandbox.run("note", "Prices are in cents since 3f9a1c07be52d8e64a0b.")
    assert len(list(folder.glob("*.vscdb"))) == 1
