"""Which turns made a commit or a range, and which of its lines none is known to have written."""

from collections import Counter
from collections.abc import Iterable

from attrs import Factory, define, evolve, frozen

from apx_ls.blame.git_history import Commit, RevisionRange, added_rows, signed
from apx_ls.blame.lines import blame_at
from apx_ls.blame.normalized_text import DISTINCTIVE_LENGTH, keys_of, not_utf8
from apx_ls.blame.recorded_edits import RecordedEdit, RecordedEdits
from apx_ls.clock import DAY
from apx_ls.db.find import find, newest
from apx_ls.db.query import Query, where
from apx_ls.db.text import fold
from apx_ls.jsontext import strings_in
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.log.steps import Step
from apx_ls.steps.changes import time_of, work_in
from apx_ls.steps.patches import FilePatch
from apx_ls.steps.shell import Statement, statements

_WAIT = 3_600_000
"""How long a command may have waited for its permission, or for its hooks."""
_COMMITTING = (["git", "commit"], ["git", "merge"])
_MOST_COMMITS_SOUGHT = 100
_BY_CHANCE = 4


def committer(log: Log, commit: Commit) -> Message | None:
    """By the hash in the command's output, or the subject among its words."""
    words = _own_subject(commit)
    if not words:
        return None
    # A rebase keeps the time of writing, and only a forge's squash sets a new one.
    slack = DAY if words != commit.subject.strip() else _WAIT
    since, until = commit.authored - DAY, commit.time + DAY
    query = Query((fold(words),), in_tools=True).where(since=since, until=until)
    gaps = {
        reply: abs(time_of(step, reply) - commit.authored)
        for reply in newest(log, query, 50)
        for step in reply.trace or ()
        if "git" in step.get("command", "")
        and makes(step, commit, statements(step["command"]))
        and commit.authored - slack <= step.get("time", commit.time) <= commit.time
    }
    return min(gaps, key=gaps.__getitem__, default=None)


def _own_subject(commit: Commit) -> str:
    """Without the number that a forge adds."""
    return commit.subject.partition(" (#")[0].strip()


def makes(step: Step, commit: Commit, among: Iterable[Statement]) -> bool:
    """Whether one of these statements of the step made the commit."""
    parts = [each for each in among if each.words[:2] in _COMMITTING and step["status"] != "denied"]
    subject = _own_subject(commit)
    named = f" {commit.hash:.7}" in "".join(strings_in(step["result"]))
    said = (text for each in parts for text in (*each.words, each.given or ""))
    # A subject such as "wip" is given to many commits.
    return bool(parts) and (
        named or (len(subject) >= DISTINCTIVE_LENGTH and any(subject in s for s in said))
    )


@define
class Share:
    """What one turn contributed to a commit."""

    reply: Message
    added: int = 0
    carried: int = 0
    """Of those, the lines that it wrote earlier, and that were only moved or reformatted here."""
    removed: int = 0
    committed: bool = False
    similar: int = 0
    """Lines that it wrote just before, and that recur here in other places."""
    edits: list[RecordedEdit] = Factory(list)
    files: Counter[str] = Factory(Counter)
    """The lines that it added to each."""
    commits: set[str | None] = Factory(set)
    """Those that it made, or that brought its lines."""

    @property
    def changed(self) -> int:
        return self.added - self.carried + self.removed


@frozen(eq=False)
class CommitConversation:
    session: str
    shares: list[Share]
    """Oldest first."""

    @property
    def added(self) -> int:
        return sum(share.added for share in self.shares)

    @property
    def changed(self) -> int:
        return sum(share.changed for share in self.shares)

    @property
    def files(self) -> Counter[str]:
        files: Counter[str] = Counter()
        for share in self.shares:
            files.update(share.files)
        return files

    @property
    def is_lead(self) -> bool:
        """Whether nothing shows that it had a part."""
        return not any(share.added or share.removed or share.committed for share in self.shares)

    def weight(self, since: int) -> tuple[int, ...]:
        """A line or two from long before the commit may be chance, and count last."""
        sure = self.changed > _BY_CHANCE or self.shares[-1].reply.time >= since
        committed = any(share.committed for share in self.shares)
        return (
            self.changed * sure,
            committed,
            sum(share.similar for share in self.shares),
            self.added,
        )


@define
class Origins:
    conversations: list[CommitConversation] = Factory(list)
    """The largest share first."""
    unknown: dict[str, list[int]] = Factory(dict)
    """By file, the added rows that have no author."""
    unreadable: set[str] = Factory(set)
    """The files in which some of those are not UTF-8."""
    withheld: int = 0
    """Lines by other projects' conversations, where those may not be shown."""

    @property
    def written(self) -> int:
        return self.withheld + sum(each.added for each in self.conversations)

    def may_be_chance(self, conversation: CommitConversation) -> bool:
        """Whether its part is older lines that moved, or a few among more of unknown origin."""
        unknown = sum(map(len, self.unknown.values()))
        is_few = conversation.changed <= min(_BY_CHANCE, max(unknown - 1, 0))
        return is_few and not any(share.committed for share in conversation.shares)


def origins_of(log: Log, span: RevisionRange, edits: RecordedEdits) -> Origins:
    origins, names = Origins(), {each.hash for each in span.commits}
    shares: dict[str, Share] = {}

    def share_of(reply: Message, edit: RecordedEdit | None = None) -> Share:
        share = shares.setdefault(reply.id, Share(reply))
        share.edits += [edit] if edit and edit not in share.edits else []
        return share

    edits.load({path for file in span.files for path in (file.path, file.old_path) if path})
    removed = signed(span.files, "-")
    since = min((commit.authored for commit in span.commits), default=0) - DAY
    for file in span.files:
        recorded = edits.on(filter(None, (file.path, file.old_path)))
        # With no record of its own, a file may still hold lines that were moved into it.
        moved = (len(k) >= 2 * DISTINCTIVE_LENGTH and removed.holds(k) for k in _added(file))
        path, rows = file.path or file.old_path or "", added_rows(file)
        if rows and (edits.on([path], withheld=True) or recorded or any(moved)):
            blame = blame_at(evolve(span.checkout, head=span.tip), edits, path)
            lineage, keys = blame.lineage, keys_of("\n".join(blame.lineage.lines))
            authors = {
                row: it for row in rows if row < len(blame.authors) and (it := blame.authors[row])
            }
            for row, author in authors.items():
                share, first = (
                    share_of(author.edit.reply, author.edit),
                    lineage.introduced_in(row, keys[row]),
                )
                share.added += 1
                share.carried += first.hash not in names and author.edit.time <= first.time
                share.files[path] += 1
                share.commits.add(lineage.commits[row].hash)
            origins.withheld += len(blame.withheld.intersection(rows))
            rows = [row for row in rows if row not in authors and row not in blame.withheld]
        if rows:
            origins.unknown[path] = rows
            if not_utf8(signed([file], "+").text):
                origins.unreadable.add(path)
        for edit, count in _removers(span, file, recorded).items():
            share = share_of(edit.reply, edit)
            share.removed += count
            share.files[path] += 0
    merger = None
    for commit in span.commits[:_MOST_COMMITS_SOUGHT]:
        if reply := committer(log, commit):
            share_of(reply).committed = True
            share_of(reply).commits.add(commit.hash)
            merger = share_of(reply).reply if commit.hash == span.tip else merger
    if not any(share.reply.time >= since for share in shares.values()):
        for reply, count in _similar_edits(log, span, edits, since).items():
            share_of(reply).similar = count
    conversations: dict[str, list[Share]] = {}
    for share in sorted(shares.values(), key=lambda share: share.reply.order):
        conversations.setdefault(edits.requests.conversation_of(share.reply), []).append(share)
    found = origins.conversations = [CommitConversation(*each) for each in conversations.items()]
    found.sort(key=lambda conversation: conversation.weight(since), reverse=True)
    if span.is_merge:  # What it brings in has commits of its own.
        found.sort(key=lambda each: not any(share.reply is merger for share in each.shares))
    return origins


def _added(file: FilePatch) -> list[bytes]:
    return signed([file], "+").keys


def _removers(
    span: RevisionRange, file: FilePatch, recorded: list[RecordedEdit]
) -> Counter[RecordedEdit]:
    """For lines that are gone, not moved: the last change that took each out."""
    gone = signed([file], "-").counts - signed([file], "+").counts
    removers: Counter[RecordedEdit] = Counter()
    for edit in reversed(recorded if gone else []):
        if edit.precedes(span.time):
            taken = (edit.old.counts - edit.new.counts) & gone
            if sum(map(len, taken)) >= max(DISTINCTIVE_LENGTH, _removed_length(edit) // 2):
                removers[edit] = taken.total()
                gone -= taken
    return removers


def _removed_length(edit: RecordedEdit) -> int:
    return sum(map(len, edit.old.counts - edit.new.counts))


def _similar_edits(
    log: Log, span: RevisionRange, edits: RecordedEdits, since: int
) -> Counter[Message]:
    """A lead where no line is matched, as when the record of a conversation ends too soon.

    It changed one of these files just before, and wrote some of these lines somewhere.
    """
    found: Counter[Message] = Counter()
    until = max((commit.authored for commit in span.commits), default=0)
    added = {key for file in span.files for key in _added(file) if len(key) >= DISTINCTIVE_LENGTH}
    on_files = edits.on(file.path for file in span.files if file.path)
    conversation_of = edits.requests.conversation_of
    near = {conversation_of(edit.reply) for edit in on_files if since <= edit.time <= until}
    for reply in find(log, where(since=since, until=until + DAY)) if near else ():
        if reply.step_count and conversation_of(reply) in near:
            for edit in (
                RecordedEdit(change, reply) for change in work_in(reply.trace or []).changes
            ):
                if since <= edit.time <= until:
                    found[reply] += len(added & (edit.new.counts - edit.old.counts).keys())
    return +found
