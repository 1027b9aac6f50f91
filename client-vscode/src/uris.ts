// The server writes views as files; the editor shows them as `apx:` documents under their titles.

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, sep } from "node:path";
import * as vscode from "vscode";

export const VIEW = "apx";

const VIEW_FILE = /\/apx-ls\/views\/[^/]+\/([a-z]+)-?([^/]*?)(?:-?[0-9a-f]{6})?\.apx\.md$/;
const KINDS: Record<string, string> = {
  chat: "",
  live: "Following",
  tail: "Latest in",
  sessions: "Conversations in",
  digest: "Digest of",
};

export function toEditor(value: string): vscode.Uri {
  const uri = vscode.Uri.parse(value);
  const [, kind, subject] = (uri.scheme === "file" && VIEW_FILE.exec(uri.path)) || [];
  if (!kind) {
    return uri;
  }
  // It keeps the name that it was opened with, whatever folders have come or gone since.
  const query = uri.toString();
  const open = vscode.workspace.textDocuments.find((each) => each.uri.query === query);
  const title = `${KINDS[kind] ?? kind[0]!.toUpperCase() + kind.slice(1)} ${subject}`.trim();
  // The manifest gives this root its language.
  const path = `/APX views/${projectName(value).replaceAll(sep, "/")}/${title || "Conversation"}`;
  return open?.uri ?? vscode.Uri.from({ scheme: VIEW, path: path.replace("//", "/"), query });
}

/** That of a file's or a view's folder. The server names a view's project in a file beside it. */
export function projectName(value: string): string {
  const uri = vscode.Uri.parse(value);
  const marker = join(dirname(uri.fsPath), ".project");
  const isView = VIEW_FILE.test(uri.path) && existsSync(marker);
  const place = isView ? vscode.Uri.file(readFileSync(marker, "utf8")) : uri;
  const folder = vscode.workspace.getWorkspaceFolder(place);
  return folder ? folderName(folder) : basename(place.fsPath);
}

/** Its path, where another folder has the same name. */
export function folderName({ name, uri }: vscode.WorkspaceFolder): string {
  const alike = vscode.workspace.workspaceFolders?.filter((each) => each.name === name) ?? [];
  return alike.length > 1 ? uri.fsPath.replace(homedir(), "~") : name;
}

export function toServer(uri: vscode.Uri): string {
  return uri.scheme === VIEW ? uri.query : uri.toString();
}

export function fileOf(view: vscode.Uri): string {
  return vscode.Uri.parse(toServer(view)).fsPath;
}

function kindOf(uri: vscode.Uri): string | undefined {
  return uri.scheme === VIEW ? VIEW_FILE.exec(vscode.Uri.parse(uri.query).path)?.[1] : undefined;
}

export function isTail(uri: vscode.Uri): boolean {
  return kindOf(uri) === "live";
}

/** A followed tail, or a conversation: new messages arrive at its end. */
export function isFollowed(uri: vscode.Uri): boolean {
  return isTail(uri) || kindOf(uri) === "chat";
}

export function editorsOf(uri: vscode.Uri): vscode.TextEditor[] {
  const name = uri.toString();
  return vscode.window.visibleTextEditors.filter(
    ({ document }) => document.uri.toString() === name,
  );
}
