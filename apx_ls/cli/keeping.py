"""The subcommands that keep, share or remove what was said: note, notes, export and forget."""

import sys
from getpass import getpass
from typing import Any

from apx_ls.apc.notes import NOT_A_SECRET, note_files, read_text, secrets_in_file
from apx_ls.apc.project import MAX_FILE_BYTES, Project
from apx_ls.cli.parser import Option, UsageError, subcommand
from apx_ls.cli.printing import print_answer, print_json, say
from apx_ls.cli.terminal import is_watched, open_call, run_command
from apx_ls.errors import ApxError, BadArgument

_WORDS = Option("words", metavar="[WORDS]…")
_MOST_BYTES = 1024 * 1024


@subcommand(
    _WORDS,
    Option("retire", "--retire", "Retire this note, or mark it done; WORDS say why.", "ID"),
    Option("reason", "--reason", "With --retire, the same as WORDS.", "TEXT"),
    Option("by", "--by", "With --retire, the saved note that replaces it.", "ID"),
    of="apx.saveNote",
)
def note(
    words: list[str],
    project: str | None,
    as_json: bool,
    retire: str | None,
    reason: str | None,
    by: str | None,
    **options: object,
) -> None:
    """Save WORDS, or standard input, as a project note."""
    body = " ".join(words) if words else None
    if retire is not None:
        if any(options.values()) or (body and reason):
            raise UsageError("--retire takes only a reason, and --by.")
        retired = run_command("apx.retireNote", project, note=retire, reason=reason or body, by=by)
        print_answer(retired, None, as_json)
        return
    if reason or by:
        raise UsageError("--reason and --by go with --retire.")
    if body == "-" or not (words or options["message"] or sys.stdin.isatty()):
        body = sys.stdin.buffer.read(MAX_FILE_BYTES + 1).decode("utf-8-sig", "replace")
    try:
        saved = run_command("apx.saveNote", project, body=body, **options).data
    except BadArgument as refusal:
        if refusal.data.get("reason") == "secret":
            refusal.args = (f"{refusal} Add --redact, or --allow-secrets.",)
        raise
    if as_json:
        print_json([saved])
    else:
        say(f"Saved to {saved['path']}:{saved['line'] + 1}")
        if (close := saved.get("similar")) and not is_watched():
            replace = f"apx-ls note --retire {close['id']} --by {saved['id']}"
            say(f"It is close to an earlier note. To replace that one: {replace}", err=True)


@subcommand(
    _WORDS,
    Option("check", "--check", "Fail if a notes file holds a secret."),
    of="apx.notes",
    without=["query"],
)
def notes(
    words: list[str], check: bool, project: str | None, as_json: bool, **options: object
) -> None:
    """List the project's notes, or those that hold all of WORDS."""
    if check:
        _check(open_call(project).project, as_json)
        return
    query = " ".join(f'"{word}"' if " " in word and '"' not in word else word for word in words)
    result = run_command("apx.notes", project, query=query, **options)
    print_answer(result, "notes", as_json)
    for reason in result.data["skipped"] if as_json else ():  # A view lists them itself.
        say(f"apx-ls: {reason}", err=True)


def _check(project: Project, as_json: bool) -> None:
    found = [
        {"path": project.relative(str(path)), "line": secret.line + 1, "kind": secret.kind}
        for path in note_files(project)
        for secret in secrets_in_file(read_text(project.root, path))
    ]
    if as_json:
        print_json(found)
    else:
        for each in found:
            say("{path}:{line}: {kind}".format_map(each))
    if found:
        raise ApxError(
            f"The notes hold a secret. Remove it, or put {NOT_A_SECRET} on a false match's line."
        )


@subcommand(of="apx.export")
def export(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Export a conversation with secrets masked, and print the file's path."""
    written = run_command("apx.export", project, **arguments).data
    if as_json:
        print_json([written])
    else:
        say(written["path"])


@subcommand(
    Option("from_stdin", "--text", "One text, read from stdin, wherever it occurs."),
    of="apx.forget",
    without=["text"],
)
def forget(project: str | None, as_json: bool, from_stdin: bool, **arguments: Any) -> None:
    """Remove a message, a conversation or a secret for good."""
    if from_stdin and arguments["message"]:
        raise BadArgument("text", "is read from stdin, since shells keep their command lines")
    given = _read_text() if from_stdin else None
    print_answer(run_command("apx.forget", project, text=given, **arguments), None, as_json)


def _read_text() -> str:
    if sys.stdin.isatty():
        return getpass("The text to forget (not shown): ", sys.stderr)
    return sys.stdin.buffer.read(_MOST_BYTES).decode("utf-8-sig", "replace")
