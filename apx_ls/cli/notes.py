"""`apx-ls note` and `apx-ls notes`."""

import sys

import click

from apx_ls.apc.notes import NOT_A_SECRET, note_files, read_text, secrets_in_file
from apx_ls.apc.project import MAX_FILE_BYTES, Project
from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_json, print_report, print_result, say
from apx_ls.cli.terminal import open_call, run_command
from apx_ls.errors import ApxError, BadArgument


@click.command(cls=Subcommand, of="apx.saveNote")
@click.argument("words", nargs=-1)
@click.option("--retire", metavar="ID", help="Retire this note, or mark it done; WORDS say why.")
@click.option("--reason", help="With --retire, the same as WORDS.")
@click.option("--by", metavar="ID", help="With --retire, the saved note that replaces it.")
def note(
    words: tuple[str, ...],
    project: str | None,
    as_json: bool,
    retire: str | None = None,
    reason: str | None = None,
    by: str | None = None,
    **options: object,
) -> None:
    """Save WORDS, or standard input, as a project note."""
    body = " ".join(words) if words else None
    if retire is not None:
        if any(options.values()) or (body and reason):
            raise click.UsageError("--retire takes only a reason, and --by.")
        retired = run_command("apx.retireNote", project, note=retire, reason=reason or body, by=by)
        print_report(retired, as_json)
        return
    if reason or by:
        raise click.UsageError("--reason and --by go with --retire.")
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
        if (close := saved.get("similar")) and not (sys.stdin.isatty() and sys.stderr.isatty()):
            replace = f"apx-ls note --retire {close['id']} --by {saved['id']}"
            say(f"It is close to an earlier note. To replace that one: {replace}", err=True)


@click.command(cls=Subcommand, of="apx.notes", without=["query"])
@click.argument("words", nargs=-1)
@click.option("--check", is_flag=True, help="Fail if a notes file holds a secret.")
def notes(
    words: tuple[str, ...], check: bool, project: str | None, as_json: bool, **options: object
) -> None:
    """List the project's notes, or those that hold all of WORDS."""
    if check:
        _check(open_call(project).project, as_json)
        return
    query = " ".join(f'"{word}"' if " " in word and '"' not in word else word for word in words)
    result = run_command("apx.notes", project, query=query, **options)
    print_result(result, "notes", as_json)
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
