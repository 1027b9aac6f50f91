"""What a tool call did to files and the shell. Agents copy each other's tools: one table serves."""

import difflib
import re
import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from apx_ls.capture.values import Fields, objects_at
from apx_ls.log.steps import Edit, EditKind, Hunk
from apx_ls.steps.patches import edits_of, hunks_in, read_openai_patch

if TYPE_CHECKING:
    from apx_ls.capture.readers.draft import Draft

_SHELLS = frozenset(
    (
        *("bash", "powershell", "shell", "local_shell", "shell_command", "exec_command"),
        *("run_shell_command", "run_in_terminal", "run_commands", "run_command", "terminal"),
        *("execute_command", "run_terminal_cmd", "run_terminal_command", "run_terminal_command_v2"),
    )
)
READERS = frozenset(
    (
        *("read", "read_file", "readfile", "read_files", "read_many_files", "notebookread"),
        *("view", "view_image", "read_file_v2"),
    )
)
WRITERS = frozenset(
    (
        *("write", "write_file", "create_file", "create file", "edit", "edit file", "multiedit"),
        *("replace", "replace_string_in_file", "multi_replace_string_in_file"),
        *("insert_edit_into_file", "notebookedit", "edit_notebook_file", "apply_patch", "patch"),
        *("applypatch", "create", "editor", "strreplace", "str_replace", "delete"),
        *("edit_file", "edit_file_v2", "streaming_edit_file", "search_replace", "delete_file"),
        *("write_to_file", "replace_in_file", "apply_diff", "search_and_replace", "multi_edit"),
        *("create_new_file", "single_find_and_replace", "edit_existing_file"),
    )
)
_PATH = (
    "file_path",
    "filePath",
    "absolute_path",
    "notebook_path",
    "path",
    "filepath",
    "absolutePath",
    "target_file",
    "targetFile",
    "relativeWorkspacePath",
)
_OLD = ("old_string", "oldString", "old_str", "old_text", "oldText")
_NEW = (
    *("new_string", "newString", "new_str", "new_text", "newText", "new_source", "newCode"),
    *("content", "contents", "file_text", "code"),
)
_WHOLE_FILE: dict[str, EditKind] = {"create": "create", "delete": "delete", "delete_file": "delete"}
_SEARCH_AND_REPLACE = re.compile(
    r"^[-<]{3,} SEARCH>?\n(?::\w+_line: ?\d+\n)*(?:-------\n)?(.*?)^={7}\n(.*?)^[+>]{3,} REPLACE",
    re.DOTALL | re.MULTILINE,
)
_EXIT = re.compile(r"^(?:Exit [Cc]ode:?|Process exited with code) (-?\d{1,10})$", re.MULTILINE)


def hear_answers(
    draft: "Draft", call_id: str, answers: Iterable[tuple[str, Any]], time: int
) -> None:
    """Each question comes with its answer, which is a text or a list of choices."""
    for number, (question, answer) in enumerate(answers):
        choices = answer if isinstance(answer, list) else [answer]
        text = ", ".join(choice for choice in choices if type(choice) is str and choice)
        draft.hear(f"{call_id}:{number}", text, time + number, question)


def hunk_of(whole: Edit) -> Hunk:
    """For a file that was created or deleted."""
    old, new = (
        [sign + line for line in text.removesuffix("\n").split("\n") if text]
        for sign, text in (("-", whole["old"]), ("+", whole["new"]))
    )
    lines = [line.removesuffix("\r") for line in old + new]
    return Hunk(path=whole["path"], old_start=len(old[:1]), new_start=len(new[:1]), lines=lines)


def note_hunks(step: Fields, diff: str) -> None:
    """For a step that wrote one file, if the agent recorded a diff."""
    paths = set(step.get("writes", ()))
    if len(paths) == 1 and step["status"] == "ok" and (hunks := hunks_in(paths.pop(), diff)):
        step["hunks"] = hunks


def note_texts(step: Fields, path: str, old: str, new: str) -> None:
    """For a step whose record has the whole file, before and after."""
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    hunks = hunks_in(path, "\n".join(difflib.unified_diff(before, after, lineterm="")))
    step |= {"writes": [path], "edits": edits_of(hunks), "hunks": hunks}
    if not old:
        note_creation(step)


def note_creation(step: Fields) -> None:
    """The file that the step wrote was not there before."""
    for edit in step.get("edits", ()):
        edit["kind"] = "create"


def effects(tool: str, args: Any) -> Fields:
    """The step's `command`, `reads`, `writes` and `edits`, with paths as the agent gave them."""
    kind = tool.lower()
    given = args if isinstance(args, dict) else {"input": args}
    if kind in _SHELLS:
        several = given.get("commands")
        commands = several if type(several) is list else [several or given.get("command")]
        command = "\n".join(map(command_line, commands)) or command_line(given.get("cmd"))
        patching = "apply_patch" in command and "*** Begin Patch" in command
        return {"command": command} | (_patched(command) if patching else {}) if command else {}
    path = _first(given, _PATH)
    if kind in READERS:
        listed = [path] if path else given.get("paths") or given.get("include")
        names = [_first(file, _PATH) for file in objects_at(given, "files")]
        names = [*filter(None, names), *(listed if isinstance(listed, list) else ())]
        return {"reads": [name for name in names if type(name) is str and "*" not in name]}
    if kind not in WRITERS:
        return {}
    if patch := _first(given, ("input", "patchText", "patch")):
        return _patched(patch)
    changes = objects_at(given, "edits") or objects_at(given, "replacements") or [given]
    if blocks := _SEARCH_AND_REPLACE.findall(_first(given, ("diff", "the_diff")).replace("\r", "")):
        changes = [{"old_str": old, "new_str": new} for old, new in blocks]
    edits = [
        Edit(path=where, old=_first(change, _OLD), new=_first(change, _NEW))
        for change in changes
        if (where := _first(change, _PATH) or path)
    ]
    return {"writes": [edit["path"] for edit in edits], "edits": _telling(_of_kind(edits, kind))}


def command_line(command: Any) -> str:
    """As it would be typed: `["bash", "-lc", "ls"]` is `ls`."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    wrapped = len(words) == 3 and words[1] in ("-c", "-lc", "-Command")
    return words[2] if wrapped else shlex.join(words)


def exit_codes(report: str) -> list[int]:
    """Those that a shell tool's report states. The command's own output can hold such lines too."""
    return [int(code) for code in _EXIT.findall(report)]


def _patched(patch: str) -> Fields:
    writes: list[str] = []
    edits: list[Edit] = []
    for action, paths, hunks in read_openai_patch(patch):
        writes += paths
        if action == "Delete":
            edits.append(Edit(path=paths[0], old="", new="", kind="delete"))
        else:
            edits += _of_kind(edits_of(hunks), "create" if action == "Add" else "")
    return {"writes": writes, "edits": _telling(edits)}


def _telling(edits: list[Edit]) -> list[Edit]:
    return [edit for edit in edits if edit["old"] or edit["new"] or "kind" in edit]


def _first(args: Fields, names: tuple[str, ...]) -> str:
    for name in names:
        if type(value := args.get(name)) is str:
            return value
    return ""


def _of_kind(edits: list[Edit], verb: str) -> list[Edit]:
    return [edit | {"kind": _WHOLE_FILE[verb]} for edit in edits] if verb in _WHOLE_FILE else edits
