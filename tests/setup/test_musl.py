"""Installing and running where two of the libraries have no build."""

import json
import subprocess
import sys
from pathlib import Path

from support.peers import ROOT
from support.secrets import GITHUB_TOKEN, ONLY_KINGFISHER_KNOWS

REQUIREMENTS = """
import json, sys, packaging.tags, hatchling.metadata.core, hatchling.plugin.manager
packaging.tags.platform_tags = lambda: ["linux_x86_64", sys.argv[1]]
project = hatchling.metadata.core.ProjectMetadata(".", hatchling.plugin.manager.PluginManager())
print(json.dumps([each.name for each in project.core.dependencies_complex.values()]))
"""


def required(platform):
    printed = subprocess.check_output([sys.executable, "-c", REQUIREMENTS, platform], cwd=ROOT)
    return set(json.loads(printed))


def test_only_an_install_on_musl_leaves_them_out():
    musl, others = required("musllinux_1_2_x86_64"), required("manylinux_2_28_x86_64")
    assert "pygls" in musl
    assert others ^ musl == others - musl == {"google-re2", "kingfisher-secret-scanner"}


def test_without_them_our_own_rules_work_and_doctor_says_what_is_missing(sandbox):
    assert "Missing" not in sandbox.run("doctor").stdout
    hiding = "import sys; sys.modules.update(re2=None, kingfisher_sdk=None)"
    (sandbox.folder / "sitecustomize.py").write_text(hiding)
    sandbox.env["PYTHONPATH"] = str(sandbox.folder)

    missing = sandbox.run("doctor").stdout.partition("Missing")[2]
    assert "only apx-ls's own rules look for secrets" in missing and "google-re2" in missing
    sandbox.log({"prompt": f"Use {GITHUB_TOKEN} or {ONLY_KINGFISHER_KNOWS}", "session": "s"})
    exported = Path(sandbox.run("export", "s").stdout.strip()).read_text("utf-8")
    assert f"Use [redacted GitHub token] or {ONLY_KINGFISHER_KNOWS}" in exported
    assert len(sandbox.json("messages", "search", "use")) == 1
    refused = sandbox.run("messages", "search", "--regex", "u.e", check=False)
    assert refused.returncode and "google-re2 is not installed" in refused.stderr
