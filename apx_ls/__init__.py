"""A local record of what coding agents did, served to editors over LSP."""

__version__ = "0.1.0"
