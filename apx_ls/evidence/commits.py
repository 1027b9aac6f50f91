"""Which turns made a commit, or the commits of a range."""

from collections import Counter
from collections.abc import Iterator

from attrs import Factory, define, evolve, frozen

from apx_ls.clock import DAY
from apx_ls.db.find import find
from apx_ls.db.query import where
from apx_ls.evidence.blame import blame_at
from apx_ls.evidence.changes import work_in
from apx_ls.evidence.committers import committer
from apx_ls.evidence.deeds import Deed, Deeds
from apx_ls.evidence.keyed import TELLING, keys_of
from apx_ls.evidence.lineage import signed
from apx_ls.evidence.revisions import Span
from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message
from apx_ls.steps.patches import FilePatch

_MOST_COMMITS_SOUGHT = 100
_BY_CHANCE = 4


@define
class Share:
    """One turn's part."""

    reply: Message
    added: int = 0
    carried: int = 0
    """Of those, the lines that it wrote earlier, and that were only moved or reformatted here."""
    removed: int = 0
    committed: bool = False
    akin: int = 0
    """Lines that it wrote just before, and that recur here in other places."""
    deeds: set[Deed] = Factory(set)


@frozen
class Conversation:
    session: str
    shares: list[Share]
    """Oldest first."""

    @property
    def added(self) -> int:
        return sum(share.added for share in self.shares)

    @property
    def is_lead(self) -> bool:
        """Whether nothing shows that it had a part."""
        return not any(share.added or share.removed or share.committed for share in self.shares)

    def weight(self, since: int) -> tuple[int, ...]:
        """A line or two from long before the commit may be chance, and count last."""
        changed = sum(share.added - share.carried + share.removed for share in self.shares)
        sure = changed > _BY_CHANCE or self.shares[-1].reply.time >= since
        committed = any(share.committed for share in self.shares)
        return changed * sure, committed, sum(share.akin for share in self.shares), self.added


def makers(log: Log, span: Span, deeds: Deeds) -> list[Conversation]:
    """The largest share first."""
    shares: dict[str, Share] = {}

    def share_of(reply: Message, deed: Deed | None = None) -> Share:
        share = shares.setdefault(reply.id, Share(reply))
        share.deeds.update([deed] if deed else [])
        return share

    deeds.load({path for file in span.files for path in (file.path, file.old_path) if path})
    removed = signed(span.files, "-")
    since = min((commit.authored for commit in span.commits), default=0) - DAY
    for file in span.files:
        recorded = deeds.on(filter(None, (file.path, file.old_path)))
        # With no record of its own, a file may still hold lines that were moved into it.
        if recorded or any(len(k) >= 2 * TELLING and removed.holds(k) for k in _added(file)):
            for deed, carried in _writers(span, file, deeds):
                share = share_of(deed.reply, deed)
                share.added += 1
                share.carried += carried
        for deed, count in _removers(span, file, recorded).items():
            share_of(deed.reply, deed).removed += count
    merger = None
    for commit in span.commits[:_MOST_COMMITS_SOUGHT]:
        if reply := committer(log, commit, span.subjects[commit]):
            share_of(reply).committed = True
            merger = share_of(reply).reply if commit.hash == span.tip else merger
    if not any(share.reply.time >= since for share in shares.values()):
        for reply, count in _akin(log, span, deeds, since).items():
            share_of(reply).akin = count
    conversations: dict[str, list[Share]] = {}
    for share in sorted(shares.values(), key=lambda share: share.reply.order):
        conversations.setdefault(deeds.requests.conversation_of(share.reply), []).append(share)
    found = [Conversation(*each) for each in conversations.items()]
    found.sort(key=lambda conversation: conversation.weight(since), reverse=True)
    if span.is_merge:  # What it brings in has commits of its own.
        found.sort(key=lambda each: not any(share.reply is merger for share in each.shares))
    return found


def _added(file: FilePatch) -> list[bytes]:
    return signed([file], "+").keys


def _writers(span: Span, file: FilePatch, deeds: Deeds) -> Iterator[tuple[Deed, bool]]:
    rows = [
        hunk["new_start"] - 1 + at
        for hunk in file.hunks
        for at in range(sum(line[0] == "+" for line in hunk["lines"]))
    ]
    if not (rows and file.path):
        return
    blame = blame_at(evolve(span.checkout, head=span.tip), deeds, file.path)
    keys, names = keys_of("\n".join(blame.lineage.lines)), {each.hash for each in span.commits}
    for row in rows:
        if row < len(blame.authors) and (author := blame.authors[row]):
            birth = blame.lineage.birth(row, keys[row])
            yield author.deed, birth.hash not in names and author.deed.time <= birth.time


def _removers(span: Span, file: FilePatch, recorded: list[Deed]) -> Counter[Deed]:
    """For lines that are gone, not moved: the last change that took each out."""
    gone = signed([file], "-").counts - signed([file], "+").counts
    removers: Counter[Deed] = Counter()
    for deed in reversed(recorded if gone else []):
        if deed.precedes(span.time):
            taken = (deed.old.counts - deed.new.counts) & gone
            if sum(map(len, taken)) >= max(TELLING, _loss(deed) // 2):
                removers[deed] = taken.total()
                gone -= taken
    return removers


def _loss(deed: Deed) -> int:
    return sum(map(len, deed.old.counts - deed.new.counts))


def _akin(log: Log, span: Span, deeds: Deeds, since: int) -> Counter[Message]:
    """A lead where no line is matched, as when the record of a conversation ends too soon.

    It changed one of these files just before, and wrote some of these lines somewhere.
    """
    found: Counter[Message] = Counter()
    until = max((commit.authored for commit in span.commits), default=0)
    added = {key for file in span.files for key in _added(file) if len(key) >= TELLING}
    on_files = deeds.on(file.path for file in span.files if file.path)
    conversation_of = deeds.requests.conversation_of
    near = {conversation_of(deed.reply) for deed in on_files if since <= deed.time <= until}
    for reply in find(log, where(since=since, until=until + DAY)) if near else ():
        if reply.step_count and conversation_of(reply) in near:
            for deed in (Deed(change, reply) for change in work_in(reply.trace or []).changes):
                if since <= deed.time <= until:
                    found[reply] += len(added & (deed.new.counts - deed.old.counts).keys())
    return +found
