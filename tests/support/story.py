"""Agents' turns and a person's commits, in order, in a real repository."""

from apx_ls import clock
from support.repository import Repository


def edit(path, old, new, **more):
    return {"tool": "Edit", "edits": [{"path": path, "old": old, "new": new}], **more}


def write(path, text):
    return {"tool": "Write", "edits": [{"path": path, "old": "", "new": text}]}


def shell(command, **more):
    return {"tool": "Bash", "args": {"command": command}, "result": "", **more}


class Story(Repository):
    """Each turn or commit happens an hour after the last. `log` takes `apx.log`'s arguments."""

    def __init__(self, sandbox, log=None):
        super().__init__(sandbox)
        self._log = log or (lambda turn: sandbox.log(turn)[0])
        self.time = clock.parse("2026-03-02T09:00:00Z")

    def later(self):
        self.time += 3_600_000
        return clock.stamp(self.time)

    def turn(self, prompt, *steps, **more):
        """The id of its reply."""
        turn = {"prompt": prompt, "reply": f"Done: {prompt}", "runtime": "codex", "session": prompt}
        return self._log(turn | {"trace": list(steps), "ts": self.later()} | more)["ids"][-1]

    def commit(self, files, subject="Change", at=None):
        return super().commit(files, subject, at or self.later())


ASKED = "Give loyal customers a discount"
BEFORE = "def total(items):\n    return sum(items)\n"
DISCOUNT = "def discount(order): return percent_of(order, 'loyal', 5)\n"
MOVED = 'def discount(order):\n    return percent_of(\n        order, "loyal", 5,\n    )\n'


def reformatted_and_moved(sandbox):
    """An agent's line in `prices.py` is committed, reformatted, and moved to `offers.py`."""
    story = Story(sandbox)
    story.commit({"prices.py": BEFORE, "offers.py": "# Offers, by hand\n"})
    story.turn(
        ASKED,
        edit("prices.py", "    return sum(items)\n", f"    return sum(items)\n{DISCOUNT}"),
        reply="Five percent keeps the margin.",
    )
    story.commit({"prices.py": BEFORE + DISCOUNT}, "Add a discount")
    story.commit({"prices.py": BEFORE + MOVED}, "Format")
    story.commit({"prices.py": BEFORE, "offers.py": f"# Offers, by hand\n{MOVED}"}, "Move")
    return story
