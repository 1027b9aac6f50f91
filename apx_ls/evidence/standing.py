"""Whether a line that a change once added is the copy that stands, or was typed again since."""

from functools import cached_property

from apx_ls.evidence.deeds import Deed
from apx_ls.evidence.keyed import TELLING, keys_of
from apx_ls.evidence.lineage import Commit, Lineage


class Standing:
    def __init__(self, lineage: Lineage, deeds: list[Deed]) -> None:
        self._lineage, self._deeds = lineage, deeds
        self._order = {deed: at for at, deed in enumerate(deeds)}
        self._landings: dict[tuple[Deed, Commit], Commit | None] = {}
        self._own_commits: dict[Deed, bool] = {}

    def was_there(self, deed: Deed, key: bytes) -> bool:
        """Whether the last that the log saw of the line, it was in the file already."""
        seen = (each for each in self._mentions.get(key, ()) if self._is_before(each, deed))
        last = max(seen, key=self._order.__getitem__, default=None)
        return last is not None and key in last.new.counts

    def was_removed(self, deed: Deed, key: bytes, birth: Commit) -> bool:
        """Whether later changes took out the last copy, before the commit that brought this one."""
        copies = deed.new.counts[key]
        for later in self._mentions.get(key, ()):
            same_file = later.change.path == deed.change.path
            if same_file and self._is_before(deed, later) and later.time <= birth.time:
                copies += later.new.counts[key] - later.old.counts[key]
                if copies <= 0:
                    return True
        return False

    def was_spent(self, deed: Deed, key: bytes, birth: Commit) -> bool:
        """Whether the change's own copy went into an earlier commit."""
        if (deed, birth) not in self._landings:
            self._landings[deed, birth] = self._landing(deed, birth)
        landing = self._landings[deed, birth]
        return landing is not None and landing.added.holds(key)

    def came_later(self, deed: Deed, birth: Commit) -> bool:
        """Whether a whole-file write followed the commit, which a rebase has dated after it."""
        if birth.hash is None or deed.precedes(birth.authored):
            return False
        if deed not in self._own_commits:
            keys = zip(keys_of("\n".join(self._lineage.lines)), self._lineage.commits, strict=False)
            commits = {each for key, each in keys if len(key) >= TELLING and key in deed.new.counts}
            self._own_commits[deed] = any(deed.precedes(each.authored) for each in commits)
        return self._own_commits[deed]

    def _landing(self, deed: Deed, birth: Commit) -> Commit | None:
        added = [key for key, new in zip(deed.new.keys, deed.added, strict=True) if new]
        half = sum(map(len, added)) / 2
        for commit in reversed(self._lineage.before(birth)):
            other = commit.time >= deed.time and commit.authored != birth.authored
            if other and sum(len(key) for key in added if commit.added.holds(key)) > half:
                return commit
        return None

    def _is_before(self, one: Deed, other: Deed) -> bool:
        return self._order[one] < self._order[other]

    @cached_property
    def _mentions(self) -> dict[bytes, list[Deed]]:
        """The changes whose old text has each line."""
        mentions: dict[bytes, list[Deed]] = {}
        for deed in self._deeds:
            for key in deed.old.counts:
                mentions.setdefault(key, []).append(deed)
        return mentions
