"""`apx.commit`: the conversations and prompts that made a commit or a range."""

from typing import TypedDict

from apx_ls.blame.commits import conversations_behind, final_checks
from apx_ls.blame.git_history import span_of
from apx_ls.blame.recorded_edits import RecordedEdits
from apx_ls.commands.arguments import is_name
from apx_ls.commands.call import Call, Result
from apx_ls.log.message import MessageJson
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.blame import commit_page


@light_dataclass
class Arguments:
    revision: str = argument("A commit, or a range such as main..HEAD.", check=is_name)


class Check(TypedDict):
    command: str
    kinds: list[str]
    passed: bool | None


class Answer(TypedDict):
    sessions: list[str]
    leads: list[str]
    messages: list[MessageJson]
    lines: int
    agentLines: int
    commits: list[str]
    checks: list[Check]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    revision = arguments.revision.strip()
    span, edits = span_of(call.project.root, revision), RecordedEdits(call.log)
    conversations = conversations_behind(call.log, span, edits)
    checks = final_checks(call.log, conversations, span.time, edits)
    replies = [share.reply for each in conversations for share in each.shares]
    messages = {m.id: m for reply in replies for m in (*edits.requests.behind(reply), reply)}
    data: Answer = {
        "sessions": [each.session for each in conversations],
        "leads": [each.session for each in conversations if each.is_lead],
        "messages": [message.as_json() for message in messages.values()],
        "lines": span.added,
        "agentLines": sum(each.added for each in conversations),
        "commits": [commit.hash for commit in span.commits if commit.hash],
        "checks": [{"command": c.command, "kinds": c.kinds, "passed": c.passed} for c in checks],
    }
    return Result(data, lambda: commit_page(revision, span, conversations, checks, edits.requests))
