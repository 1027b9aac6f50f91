// Which project a command is about.

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import * as vscode from "vscode";

import { answered } from "./dialogs";
import { fileOf, toEditor, toServer, VIEW } from "./uris";

/** A URI inside the project of the active view or file, else of the window's only folder. */
export function evidentProject(): string | undefined {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const active = vscode.window.activeTextEditor?.document.uri;
  const loose = active?.scheme === "file" && folders.length === 0;
  if (active && (active.scheme === VIEW || loose || vscode.workspace.getWorkspaceFolder(active))) {
    return toServer(active);
  }
  return folders.length === 1 ? folders[0]?.uri.toString() : undefined;
}

export async function currentProject(): Promise<string> {
  return evidentProject() ?? (await askForProject());
}

export function hasSeveralFolders(): boolean {
  return (vscode.workspace.workspaceFolders?.length ?? 0) > 1;
}

/** A picker's title, which names its project where there is more than one. */
export function inProject(title: string, project: string): string {
  const uri = toEditor(project);
  const folder = vscode.workspace.getWorkspaceFolder(uri.scheme === VIEW ? rootOf(uri) : uri);
  const name = folder ? folderName(folder) : uri.scheme === VIEW && uri.path.split("/")[2];
  return hasSeveralFolders() && name ? `${title} · ${name}` : title;
}

/** With its place, where another folder has the same name. */
export function folderName({ name, uri }: vscode.WorkspaceFolder): string {
  const alike = vscode.workspace.workspaceFolders?.filter((each) => each.name === name) ?? [];
  return alike.length > 1 ? `${name} (${dirname(uri.fsPath).replace(homedir(), "~")})` : name;
}

/** The server names a view's project in a file beside it. */
function rootOf(view: vscode.Uri): vscode.Uri {
  const marker = join(dirname(fileOf(view)), ".project");
  return existsSync(marker) ? vscode.Uri.file(readFileSync(marker, "utf8")) : view;
}

export async function askForProject(): Promise<string> {
  if (!vscode.workspace.workspaceFolders?.length) {
    throw new Error("Open a folder first: the log belongs to a project.");
  }
  const placeHolder = "Which project?";
  return (await answered(vscode.window.showWorkspaceFolderPick({ placeHolder }))).uri.toString();
}

export function activeEditor(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (!editor) {
    throw new Error("Open a file or a view first.");
  }
  return editor;
}
