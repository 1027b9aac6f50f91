// Which project a command is about.

import * as vscode from "vscode";

import { answered } from "./dialogs";
import { projectName, toServer, VIEW } from "./uris";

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
  return hasSeveralFolders() ? `${title} · ${projectName(project)}` : title;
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
