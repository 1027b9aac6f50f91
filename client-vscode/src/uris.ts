// The server writes views as files; the editor shows them as `apx:` documents under their titles.

import * as vscode from "vscode";

export const VIEW = "apx";

const VIEW_FILE =
  /\/apx-ls\/views\/([^/]+?)(?:-[0-9a-f]{6})?\/([a-z]+)-?([^/]*?)(?:-?[0-9a-f]{6})?\.apx\.md$/;
const KINDS: Record<string, string> = {
  chat: "",
  live: "Following",
  tail: "Latest in",
  sessions: "Conversations in",
  digest: "Digest of",
};

export function toEditor(value: string): vscode.Uri {
  const uri = vscode.Uri.parse(value);
  const [, project, kind, subject] = (uri.scheme === "file" && VIEW_FILE.exec(uri.path)) || [];
  if (!kind) {
    return uri;
  }
  const title = `${KINDS[kind] ?? kind[0]!.toUpperCase() + kind.slice(1)} ${subject}`.trim();
  // The manifest gives this root its language.
  const path = `/APX views/${project}/${title || "Conversation"}`;
  return vscode.Uri.from({ scheme: VIEW, path, query: uri.toString() });
}

export function toServer(uri: vscode.Uri): string {
  return uri.scheme === VIEW ? uri.query : uri.toString();
}

export function fileOf(view: vscode.Uri): string {
  return vscode.Uri.parse(toServer(view)).fsPath;
}

function kindOf(uri: vscode.Uri): string | undefined {
  return uri.scheme === VIEW ? VIEW_FILE.exec(vscode.Uri.parse(uri.query).path)?.[2] : undefined;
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
