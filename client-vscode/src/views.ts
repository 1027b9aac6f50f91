// Views in the editor: their text, and opening and closing them.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import * as vscode from "vscode";

import { decorateViews } from "./decorations";
import { ViewFiles } from "./files";
import { foldNewActions } from "./folding";
import { Following } from "./follow";
import { forgot, viewChanged } from "./protocol";
import { Server } from "./server";
import { editorsOf, fileOf, isFollowed, isTail, toEditor, VIEW } from "./uris";

const RELOAD_MS = 3000;
const OPENING_LINES = 10;

export function serveViews(server: Server, state: vscode.Memento): vscode.Disposable {
  const files: ViewFiles = new ViewFiles((uri, text) => following.admit(uri, text));
  const following = new Following((uri) => files.reload(uri), state);
  server.on(viewChanged, ({ uri }) => {
    const view = toEditor(uri);
    return existsSync(fileOf(view)) ? files.reload(view) : void closeDeletedViews();
  });

  server.on(forgot, () => {
    void closeTabs((uri) => uri.scheme === VIEW && !existsSync(fileOf(uri)));
    for (const { uri } of vscode.workspace.textDocuments) {
      if (isFollowed(uri) && existsSync(fileOf(uri))) {
        following.reading(uri).expecting = true; // Even under a reader's selection.
        files.reload(uri);
      }
    }
  });

  /** A view that is open already may have been drawn again, and a line means the new text. */
  const lineIn = async (uri: vscode.Uri, line: number) => {
    const file = await readFile(fileOf(uri), "utf8");
    const document = await vscode.workspace.openTextDocument(uri);
    const reading = isFollowed(uri) ? following.reading(uri) : undefined;
    if (document.getText() !== (reading?.shown(file)[0] ?? file)) {
      Object.assign(reading ?? {}, { expecting: true });
      files.reload(uri);
      await nextChangeOf(document);
    }
    const wanted = file.split("\n")[line];
    return isTail(uri) && wanted ? document.getText().split("\n").indexOf(wanted) : line;
  };

  server.middleware.window = {
    async showDocument(params, token, next) {
      const uri = toEditor(params.uri);
      if (uri.scheme !== VIEW) {
        return next(params, token);
      }
      const { line, character } = params.selection?.start ?? { line: 0, character: 0 };
      const start = new vscode.Position(Math.max(await lineIn(uri, line), 0), character);
      const place = new vscode.Range(start, start);
      if (isFollowed(uri)) {
        following.reading(uri).paused = true;
      }
      const editor = await vscode.window.showTextDocument(uri, {
        preview: !isTail(uri),
        viewColumn: editorsOf(uri)[0]?.viewColumn,
        selection: place,
      });
      if (isFollowed(uri) && start.line >= editor.document.lineCount) {
        following.resume(editor);
      } else {
        await foldNewActions();
        const { AtTop, InCenter } = vscode.TextEditorRevealType;
        const { text, lineNumber } = editor.document.lineAt(editor.selection.active);
        // A heading goes to the top, with its lens and whatever opens the view still in sight.
        const above = lineNumber < OPENING_LINES ? 0 : lineNumber - 1;
        if (text.startsWith("#")) {
          editor.revealRange(new vscode.Range(above, 0, above, 0), AtTop);
        } else {
          editor.revealRange(editor.selection, InCenter);
        }
      }
      return { success: true };
    },
  };

  void openAsView(vscode.window.activeTextEditor);
  return vscode.Disposable.from(
    following.register(),
    files.register(),
    decorateViews(server),
    vscode.window.onDidChangeActiveTextEditor(openAsView),
    server.onDidChangeState(() => following.settle()),
  );
}

async function nextChangeOf(document: vscode.TextDocument): Promise<void> {
  const listeners: vscode.Disposable[] = [];
  const changed = new Promise((resolve) => {
    const listen = vscode.workspace.onDidChangeTextDocument;
    listen((change) => change.document === document && resolve(change), undefined, listeners);
  });
  await Promise.race([changed, setTimeout(RELOAD_MS)]);
  vscode.Disposable.from(...listeners).dispose();
}

/** A view can also be opened as the file that it is, as from the command line. */
async function openAsView(editor?: vscode.TextEditor): Promise<void> {
  const file = editor?.document.uri;
  if (file?.scheme === "file" && toEditor(file.toString()).scheme === VIEW) {
    await vscode.window.showTextDocument(toEditor(file.toString()));
    await closeTabs((uri) => uri.toString() === file.toString());
  }
}

/** Forgetting deletes the views that showed the text, and their tabs must not keep it. */
function closeDeletedViews(): Thenable<unknown> {
  return closeTabs((uri) => uri.scheme === VIEW && !isTail(uri) && !existsSync(fileOf(uri)));
}

function closeTabs(chosen: (uri: vscode.Uri) => boolean): Thenable<unknown> {
  const tabs = vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .filter(({ input }) => input instanceof vscode.TabInputText && chosen(input.uri));
  return vscode.window.tabGroups.close(tabs, true);
}
