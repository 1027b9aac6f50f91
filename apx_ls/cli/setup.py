"""The subcommands that set up a machine or a project: setup, init, mcp, doctor and the like."""

import shutil
from pathlib import Path

from apx_ls.capture.hooks import Hook
from apx_ls.capture.registry import KNOWN
from apx_ls.cli.parser import JSON, PROJECT, Option, Subcommand, UsageError, subcommand
from apx_ls.cli.printing import DIFF_COLOURS, print_answer, print_json, read_line, say, write
from apx_ls.cli.recording import ATTACHED, embed, end_with_parent
from apx_ls.cli.terminal import open_call, plain, run_command
from apx_ls.errors import ApxError, explain
from apx_ls.recall.vector_files import DEFAULT, is_behind
from apx_ls.setup import agents, helix, neovim, vscode
from apx_ls.setup.changes import Plan, apply

_AGENTS = {agent.title: agent.hook for agent in KNOWN.values() if agent.hook}
_REMOVE = Option("remove", "--remove", "Undo what setup did.", default=False)
_YES = Option("yes", "-y --yes", "Make the changes without asking.")

link = plain("apx.link")
settings = plain("apx.settings")
doctor = plain("apx.doctor")


@subcommand(Option("yes", "-y --yes", "Accept every offer."), of="apx.init")
def init(yes: bool, project: str | None, as_json: bool, **answers: bool | None) -> None:
    """Set the project up for notes."""
    if yes:
        answers = {offer: answer is not False for offer, answer in answers.items()}
    print_answer(run_command("apx.init", project, **answers), None, as_json)


@subcommand(PROJECT)
def mcp(project: str | None) -> None:
    """Let agents read this project's log and notes, over MCP on stdio."""
    from apx_ls.mcp.server import serve
    from apx_ls.secrets.warming import load_in_background

    load_in_background()
    call = open_call(project)
    if is_behind(call.log):
        call.start_indexing()
    serve(call.project.root)


@subcommand(
    Option("model", metavar="[MODEL]", default=DEFAULT),
    Option("index", "--index --no-index", "Embed this project's log afterwards.", default=True),
    Option("remove", "--remove", "Delete the model, and recall by words alone."),
    ATTACHED,
    PROJECT,
    JSON,
)
def meaning(
    model: str, index: bool, remove: bool, attached: bool, project: str | None, as_json: bool
) -> None:
    """Set up the model that lets recall rank by meaning.

    MODEL is a name on the Hugging Face hub, or a folder. Without it, a multilingual model of
    230 MB is downloaded.
    """
    from apx_ls.recall import installing

    def tell(text: str) -> None:
        print_json([{"text": text}]) if as_json else say(text)

    if attached:
        end_with_parent()
    if remove:
        installing.remove()
        return tell("Recall ranks by words alone.")
    try:
        installed = installing.install(model, tell)
    except (ApxError, OSError) as error:
        if as_json:
            print_json([{"error": explain(error)}])
        raise
    tell(f"Recall ranks by meaning too, with {installed.name}.")
    if index:
        embed(open_call(project).log, True, as_json)
    return None


def _setup_agent(title: str, hook: Hook) -> Subcommand:
    def run(remove: bool, yes: bool) -> None:
        _carry_out([agents.plan(title, hook, remove)], remove, yes)

    help = f"Give {title} the brief and the MCP server, and log its turns."
    return Subcommand(run, help, (_REMOVE, _YES))


@subcommand(
    Option("site", "--site", "Install here, not in Neovim's own site folder.", "FOLDER", Path),
    _REMOVE,
    _YES,
)
def setup_nvim(site: Path | None, remove: bool, yes: bool) -> None:
    """Install or update the Neovim plugin."""
    _carry_out([neovim.plan(site, remove)], remove, yes or not remove)


@subcommand(_REMOVE, _YES)
def setup_vscode(remove: bool, yes: bool) -> None:
    """Install or update the extension, in VS Code and its forks."""
    _carry_out([vscode.plan(remove)], remove, yes or not remove)


@subcommand(
    Option("languages", metavar="[LANGUAGES]…"),
    Option("edit", "--write", "Edit the file, instead of printing the lines."),
    _REMOVE,
    _YES,
)
def setup_helix(languages: list[str], edit: bool, remove: bool, yes: bool) -> None:
    """Print the lines to append to Helix's languages.toml.

    They serve Markdown, which views are, and any LANGUAGES, such as `python rust`.
    """
    if edit or remove:
        _carry_out([helix.plan(languages, remove)], remove, yes)
    elif lines := helix.configuration(languages):
        say(f"Nothing was changed. Append these lines to {helix.languages_file()}:", err=True)
        write(lines, end="")
        say(f"\n{helix.ADVICE}", err=True)
    else:
        say(f"{helix.languages_file()} has all that is needed.", err=True)


@subcommand(
    _REMOVE,
    _YES,
    children={
        "Editors": {"nvim": setup_nvim, "vscode": setup_vscode, "helix": setup_helix},
        "Agents": {hook.name: _setup_agent(title, hook) for title, hook in _AGENTS.items()},
        "Recall": {"meaning": meaning},
    },
)
def setup(words: list[str], remove: bool, yes: bool) -> None:
    """Wire editors and coding agents to this installation, or set up meaning.

    With no command: every editor and agent that is found, after one question.
    """
    if words:
        if remove or yes:
            raise UsageError(f"Put the options after `{words[0]}`.")
        return
    plans = [
        agents.plan(title, hook, remove)
        for title, hook in _AGENTS.items()
        if remove or agents.is_installed(hook)
    ]
    if remove or shutil.which("nvim"):
        plans.append(neovim.plan(None, remove))
    if remove or helix.program():
        plans.append(helix.plan([], remove))
    if vscode.editors():
        plans.append(vscode.plan(remove))
    if not plans:
        raise ApxError("No editor or agent was found. `apx-ls setup --help` lists them by name.")
    _carry_out(plans, remove, yes)


def _carry_out(plans: list[Plan], remove: bool, yes: bool) -> None:
    previews = [plan.preview() for plan in plans]
    due = [plan for plan, lines in zip(plans, previews, strict=True) if lines]
    if not remove:
        for plan in (plan for plan in plans if plan not in due):
            say(f"{plan.title} is set up. Nothing changed.")
    elif not due:
        say("There is nothing to remove that setup wrote.")
    if not due:
        return
    for line in (line for lines in previews for line in lines):
        say(line, style=DIFF_COLOURS.get(line[:1]))
    if not (yes or _agrees()):
        raise ApxError("Nothing was changed. To make the changes without asking, add --yes.")
    apply(due)
    for plan in due:
        say(f"Removed from {plan.title}." if remove else plan.advice)


def _agrees() -> bool:
    return (read_line("Make these changes? [y/N]: ") or "").lower() in ("y", "yes")
