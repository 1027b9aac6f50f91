"""Leaves out, on musl, the libraries that have no build for it. No marker tells musl."""

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


class Dependencies(MetadataHookInterface):
    def update(self, metadata):
        on_musl = any(tag.startswith("musllinux") for tag in platform_tags())
        others = [] if on_musl else self.config["except-on-musl"]
        metadata["dependencies"] = [*self.config["dependencies"], *others]
