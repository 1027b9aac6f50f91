"""A real embedding model, set up from its folder as a user would."""

from support import peers

NAME = "all-MiniLM-L6-v2"


def folder():
    return peers.installed(f"models/{NAME}")


def set_up(sandbox):
    return sandbox.run("setup", "meaning", folder())
