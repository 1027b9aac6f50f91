// The palette's ways from a file, a line or a commit to the turns behind it.

import * as vscode from "vscode";

import { input, registerCommand } from "./dialogs";
import { Diffs } from "./diffs";
import { Conversation, messageAtCursor, pickConversation } from "./pickers";
import { activeEditor, currentProject } from "./project";
import { Server } from "./server";

export function registerBlame(server: Server, diffs: Diffs): vscode.Disposable {
  async function messageOfLine(): Promise<string | null | undefined> {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.uri.scheme !== "file") {
      return undefined;
    }
    const line = editor.selection.active.line;
    const { lines } = await server.call("apx.lines", { ...buffer(editor), view: false });
    return lines[line]?.message;
  }

  return vscode.Disposable.from(
    registerCommand("apx.ui.lines", () => {
      const editor = activeEditor();
      const { start, end, isEmpty } = editor.selection;
      const range = isEmpty
        ? {}
        : { start: start.line + 1, end: end.line + Math.min(end.character, 1) };
      return server.call("apx.lines", { ...buffer(editor), ...range });
    }),
    registerCommand("apx.ui.commit", async () => {
      const project = await currentProject();
      const revision = await input(
        "What made it?",
        "A commit, a branch, or a range such as main..HEAD",
        "HEAD",
      );
      await server.call("apx.commit", { project, revision });
    }),
    registerCommand("apx.ui.diff", async (clicked?: Conversation) => {
      const message = clicked?.session ? undefined : (messageAtCursor() ?? (await messageOfLine()));
      if (message) {
        return diffs.open({ project: await currentProject(), message });
      }
      const { project, session } = await pickConversation(
        server,
        "Which conversation's diff?",
        clicked,
      );
      return diffs.open({ project, session: session.id });
    }),
  );
}

/** The arguments of `apx.lines` for a file as the editor holds it. */
export function buffer({ document }: vscode.TextEditor): object {
  const path = document.uri.toString();
  return { project: path, path, text: document.getText() };
}
