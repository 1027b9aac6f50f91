"""The digest view: a period's conversations, notes and costs, with a command on each row."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from apx_ls import clock
from apx_ls.db.digest import Conversation, Entry, ProjectDigest, bill_of, by_model
from apx_ls.db.prices import added
from apx_ls.views.conversation import RESUME
from apx_ls.views.escape import code, counted, label, rounded
from apx_ls.views.labels import plain_title
from apx_ls.views.page import Offer, Page
from apx_ls.views.sessions import ESTIMATES, dollars

_BAR, _MOST_BARS, _MOST_OF_A_KIND, FEW = 16, 14, 6, 8
_MORE = 100
Placed = tuple[ProjectDigest, Conversation]


class DigestPage:
    def __init__(
        self,
        name: str,
        projects: list[ProjectDigest],
        span: tuple[int, int],
        asked: dict[str, Any],
    ) -> None:
        """`asked` holds the arguments of the command."""
        limit, wide = asked["limit"], asked["scope"] != "project"
        self._asked = asked
        self._projects, self._limit, self._wide = projects, limit, wide
        self._all = [each for project in projects for each in project.conversations]
        self._span = span
        self._first, self._last = map(_day, span)
        dates = " to ".join(dict.fromkeys(map(str, (self._first, self._last))))
        self.page = Page(f"digest {name}", [f"# Digest · {label(name)} · {dates}", ""])
        self._more = Offer("Show more", {"limit": limit + _MORE})

    def draw(self, latest: int | None) -> Page:
        """`latest` is when the log last had anything, for a period in which it has nothing."""
        page = self.page
        if self._all:
            page.lines += [_totals(self._all), ""]
            self._bars()
            self._conversations()
        elif latest:
            week = {"since": str(_day(latest) - timedelta(6)), "until": str(_day(latest))}
            notice = f"No conversations in this period. The last was on {_day(latest)}."
            page.offer(notice, Offer("Show that week", week))
        else:
            page.lines += ["_No conversations in this period._", ""]
        page.offers.setdefault(page.lines[2], []).extend(self._neighbours())
        self._notes()
        self._costs()
        return page

    def _neighbours(self) -> Iterator[Offer]:
        """The periods of the same length before and after. They may share a day, and skip none."""
        since, until = self._span
        days = max(round((until - since) / clock.DAY), 1)
        name, length = {1: "day", 7: "week"}.get(days, f"{days} days"), timedelta(days - 1)
        if since > clock.DAY * (days + 1):
            end = _day(since - 1)
            earlier = self._narrowed(since=str(end - length), until=str(end))
            yield earlier._replace(title=f"Previous {name}")
        if self._last < _day(clock.now()):
            start = _day(until + 1)
            later = self._narrowed(since=str(start), until=str(start + length))
            yield later._replace(title=f"Next {name}")

    def add_uncaptured(self, folders: Sequence[tuple[str, list[str]]]) -> None:
        rows = [f"- {label(path, 200)} · {label(', '.join(agents))}" for path, agents in folders]
        if rows:
            self.page.lines += ["## Never captured", *self._some(rows)]
            self._left_out(len(rows) - len(self._some(rows)), "project")
            notice = "Agents worked in these too. `apx-ls capture --all` adds them."
            self.page.offer(notice, Offer("Capture them", {"all": True}, "apx.capture"))

    def _bars(self) -> None:
        entries = [entry for each in self._all for entry in each.entries]
        first, last = self._first, self._last
        if (last - first).days >= _MOST_BARS:
            times = [entry.time for entry in entries]
            first, last = _day(min(times)), _day(max(times))
        days = (last - first).days + 1
        step = 1 if days <= _MOST_BARS else 7 * -(-days // (7 * _MOST_BARS))
        parts: list[list[Entry]] = [[] for _ in range(0, days, step)]
        starts = (first + timedelta(day) for day in range(step, days, step))
        midnights = [datetime.combine(day, time()).timestamp() * 1000 for day in starts]
        for entry in entries:
            parts[bisect(midnights, entry.time)].append(entry)
        turns = [sum(entry.is_turn for entry in part) for part in parts]
        for at, part in enumerate(parts if days > 1 else ()):
            start = first + timedelta(at * step)
            end = min(start + timedelta(step - 1), last)
            name = f"{start:%a %m-%d}" if step == 1 else f"{start:%m-%d} to {end:%m-%d}"
            filled = -(-turns[at] * _BAR // max(*turns, 1))
            facts = _joined(counted(turns[at], "turn"), dollars(bill_of(part))) if part else ""
            line = f"- {name} {'█' * filled}{'░' * (_BAR - filled)} {facts}".rstrip()
            self.page.row(line, self._narrowed(since=str(start), until=str(end)))
        self.page.lines += [""] * (days > 1)

    def _conversations(self) -> None:
        placed = [(project, each) for project in self._projects for each in project.conversations]
        placed.sort(key=lambda pair: -pair[1].last.time)
        unfinished = [pair for pair in placed if pair[1].is_unfinished]
        if listed := unfinished[: self._share]:
            self.page.lines.append("## Left unfinished")
            for project, each in listed:
                self._row(project, each, each.branch)
            self._left_out(len(unfinished) - len(listed), "unfinished conversation")
        finished = [pair for pair in placed if not pair[1].is_unfinished]
        shown = {each for _, each in _largest(finished, self._limit - len(listed))}
        for project in self._projects:
            if self._wide and project.conversations:
                self.page.lines.append(
                    f"## {label(project.name)} · {_totals(project.conversations)}"
                )
            elif shown:
                self.page.lines.append("## Conversations")
            self._branches(project, shown)
            self.page.lines += [""] * bool(self.page.lines[-1])
        if rest := [each for _, each in finished if each not in shown]:
            self.page.offer(f"Smaller ones are left out: {_totals(rest)}.", self._more)

    def _branches(self, project: ProjectDigest, shown: set[Conversation]) -> None:
        branches = defaultdict(list)
        for each in project.conversations:
            branches[each.branch].append(each)
        for branch, members in branches.items():
            listed = [each for each in members if each in shown]
            if listed and any(branches):
                totals = f"{len(listed)} of " * (listed != members) + _totals(members)
                name = f"### {label(branch, 60) or 'No branch'}"
                self.page.lines.append(_joined(name, totals * (len(members) > 1)))
            for each in listed:
                self._row(project, each)

    def _row(self, project: ProjectDigest, each: Conversation, branch: str = "") -> None:
        title = label(plain_title(each.title)) or "Untitled"
        sizes = [(each.turns, "turn"), (len(each.files), "file"), (len(each.commits), "commit")]
        facts = _joined(*(counted(*size) for size in sizes if size[0]), dollars(each.bill), by=", ")
        ending = f"→ {title} · continued" if each.goes_on else f"✓ {title}"
        if each.is_unfinished:
            checks = f"{' and '.join(each.failed_checks)} failed"
            ending = f"✗ {title} · {checks if each.outcome == 'failed check' else each.outcome}"
        place = _joined(label(project.name) * self._wide, label(branch, 30))
        named: dict[str, Any] = {"session": each.last.id}
        ways = (
            Offer(
                "Open conversation",
                {"around": each.last.id, "start": not each.is_unfinished},
                "apx.chat",
            ),
            Offer(RESUME, named, "apx.resume"),
        )
        self.page.row(f"- {_joined(ending, place, facts)} · `{each.last.id}`", *ways)
        for detail in _details(each) if len(self._all) <= FEW else ():
            self.page.row(f"  - {detail}", *ways)

    def _notes(self) -> None:
        notes = [(project, note) for project in self._projects for note in project.notes]
        if not notes:
            return
        self.page.lines.append("## Notes saved")
        for project, note in self._some(sorted(notes, key=lambda pair: pair[1].ts)[::-1]):
            facts = (note.kind or "", "" if note.stands else note.status, str(_day(note.time)))
            line = f"- {_joined(label(note.name, 70), label(project.name) * self._wide, *facts)}"
            way = Offer("Open conversation", {"around": note.message}, "apx.chat")
            listing = Offer("List the notes", {}, "apx.notes")
            self.page.row(line, *([way] if note.message else [listing] * (not self._wide)))
        self._left_out(len(notes) - self._share, "note")

    def _costs(self) -> None:
        rows = by_model(self._all)
        if not rows:
            return
        self.page.lines.append("## Tokens and cost")
        for agent, model, bill in self._some(rows):
            kinds = zip(bill.usage, ("in", "cached", "to cache", "out"), strict=False)
            tokens = ", ".join(f"{rounded(count)} {kind}" for count, kind in kinds if count)
            line = _joined(label(agent, 30), label(model, 50) or "no model", tokens, dollars(bill))
            self.page.row(f"- {line}", self._narrowed(agent=agent))
        self._left_out(len(rows) - self._share, "model")
        notes = [ESTIMATES]
        lacking = added(bill for *_, bill in rows).unpriced
        if "" in lacking:
            notes.append("Some turns lack a model or a count of tokens, so they may cost more.")
        if unpriced := sorted(filter(None, lacking)):
            names = ", ".join(label(name, 50) for name in unpriced[:3]) + " and more" * bool(
                unpriced[3:]
            )
            notes.append(f"To price {names}, add it under `[prices]` in apx-ls.toml.")
        self.page.lines += [f"_{note}_" for note in notes] + [""]

    def _narrowed(self, **filters: str) -> Offer:
        return Offer("Show its digest", self._asked | filters, "apx.digest")

    @property
    def _share(self) -> int:
        """How many rows a section other than the conversations gets."""
        return max(_MOST_OF_A_KIND, self._limit // 3)

    def _some(self, rows: list[Any]) -> list[Any]:
        return rows[: self._share]

    def _left_out(self, count: int, noun: str) -> None:
        if count > 0:
            self.page.offer(f"And {counted(count, f'more {noun}')}.", self._more)
        else:
            self.page.lines.append("")


def _largest(placed: list[Placed], count: int) -> list[Placed]:
    """Each project's largest comes before any project's second."""
    by_size = sorted(
        placed, key=lambda pair: -sum(e.message.step_count + 1 for e in pair[1].entries)
    )
    firsts = dict(reversed(by_size))
    return sorted(by_size, key=lambda pair: firsts[pair[0]] is not pair[1])[: max(count, 0)]


def _details(each: Conversation) -> list[str]:
    files = ", ".join(code(path, 50) for path in each.files[:3])
    more = f" and {len(each.files) - 3:,} more" * (len(each.files) > 3)
    commits = [_joined(name, label(subject, 80), by=" ") for subject, name in each.commits.items()]
    earlier = f", and {len(commits) - 1:,} earlier" * (len(commits) > 1)
    details = [
        each.last.words and f"Last said: {label(plain_title(each.last.words))}",
        files and f"Changed {files}{more}",
        f"Committed {commits[-1]}{earlier}" if commits else "",
    ]
    return [detail for detail in details if detail]


def _totals(conversations: list[Conversation]) -> str:
    sizes = [
        (len(conversations), "conversation"),
        (sum(each.turns for each in conversations), "turn"),
        (len({(each.project, path) for each in conversations for path in each.files}), "file"),
        (sum(len(each.commits) for each in conversations), "commit"),
    ]
    cost = dollars(added(each.bill for each in conversations))
    return _joined(*(counted(*size) for size in sizes if size[0]), cost, by=", ")


def _joined(*parts: str, by: str = " · ") -> str:
    return by.join(filter(None, parts))


def _day(moment: int) -> date:
    return date.fromisoformat(clock.local(moment, "%Y-%m-%d"))
