"""Where VS Code and its forks keep their data, and which folder a window shows."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from apx_ls import jsontext
from apx_ls.capture.readers.reader import home
from apx_ls.capture.values import decoded, path_of, text_at

EDITIONS = ("Code", "Code - Insiders", "VSCodium")
_SERVERS = (".vscode-server", ".vscode-server-insiders", ".vscode-remote")
_WINDOWS_APP_DATA = re.compile(r"(/.+/AppData)/(?:Local|Roaming)/")
# Workspace files may hold comments and trailing commas.
_FIRST_FOLDER = re.compile(r'"folders".*?("(?:path|uri)"\s*:\s*"(?:[^"\\]|\\.)*")', re.DOTALL)
_COMMENT = re.compile(r"^\s*//.*", re.MULTILINE)


def out_of_reach() -> str:
    if _distribution():
        if any(map(os.path.isdir, _windows_side())) or os.environ.get("APPDATA"):
            return ""
        return (
            "VS Code keeps a WSL window's chats on Windows, and PATH does not lead there. "
            "Set APPDATA to that folder, such as /mnt/c/Users/NAME/AppData/Roaming."
        )
    if any((Path.home() / server).is_dir() for server in _SERVERS):
        return (
            "VS Code keeps the chats of an SSH or container window on the computer that shows it, "
            "so they cannot be read here. Its Copilot CLI sessions can."
        )
    return ""


def _distribution() -> str:
    return os.environ.get("WSL_DISTRO_NAME", "")


def _windows_side() -> list[Path]:
    """WSL appends Windows's PATH, which names this person's folder and nobody else's."""
    found = map(_WINDOWS_APP_DATA.match, os.get_exec_path() if _distribution() else ())
    return [*dict.fromkeys(Path(each[1]) / "Roaming" for each in found if each)]


def user_folders(*editions: str) -> list[Path]:
    settings = [
        home("XDG_CONFIG_HOME", ".config"),
        Path.home() / "Library" / "Application Support",
        home("APPDATA", "AppData/Roaming"),
        *_windows_side(),
    ]
    data = [folder / edition for folder in settings for edition in editions]
    if "Code" in editions:
        data += [Path.home() / server / "data" for server in _SERVERS]
        if portable := os.environ.get("VSCODE_PORTABLE"):
            data.append(Path(portable).absolute() / "user-data")
    return [folder / "User" for folder in data]


def folder_of_window(window: Path) -> str:
    """Of several, the first, where its terminals start. Another machine's stays a URI."""
    about = jsontext.loads((window / "workspace.json").read_bytes())
    on_server = not set(_SERVERS).isdisjoint(window.parts)
    if not (workspace := _here(text_at(about, "workspace"), on_server)):
        return _here(text_at(about, "folder"), on_server)
    return first_folder(workspace, on_server) if os.path.isabs(workspace) else workspace


def first_folder(workspace: str, on_server: bool = False) -> str:
    """Of a `.code-workspace` file."""
    text = _COMMENT.sub("", Path(workspace).read_text(encoding="utf-8"))
    first = decoded(f"{{{found[1]}}}") if (found := _FIRST_FOLDER.search(text)) else None
    if folder := text_at(first, "path"):
        return os.path.normpath(Path(workspace).parent / folder)
    return _here(text_at(first, "uri"), on_server)


def _here(uri: str, on_server: bool) -> str:
    """The same path on another host is another folder."""
    parts, path = urlsplit(uri), path_of(uri)
    host, ours = unquote(parts.netloc).lower(), _distribution().lower()
    if parts.scheme == "vscode-remote":
        return path if on_server or (ours and host == f"wsl+{ours}") else uri
    if parts.scheme != "file":
        return uri
    if ours and host in ("wsl$", "wsl.localhost") and path.lower().startswith(f"/{ours}/"):
        return path[len(ours) + 1 :]
    if host in ("", "localhost"):
        return path
    return f"//{host}{path}" if os.name == "nt" else uri
