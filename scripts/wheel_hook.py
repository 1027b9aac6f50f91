"""Puts the finished VS Code extension in a wheel, when `scripts/build-vsix` has made one."""

import os

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CarryExtension(BuildHookInterface):
    def initialize(self, version, build_data):
        if extension := os.environ.get("APX_LS_VSIX"):
            build_data["force_include"][extension] = "apx_ls/setup/apx-ls.vsix"
