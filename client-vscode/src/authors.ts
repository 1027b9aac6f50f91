// Who wrote each line: a few words after the current line, or a margin for the whole file.

import * as vscode from "vscode";

import { buffer } from "./blame";
import { explain, registerCommand } from "./dialogs";
import { forgot, logChanged, Results } from "./protocol";
import { Server } from "./server";

type Authors = Results["apx.lines"];

const PAUSE_MS = 400;
const MARGIN_WIDTH = 44;
const color = new vscode.ThemeColor("editorCodeLens.foreground");

export function showAuthors(server: Server): vscode.Disposable {
  const beside = vscode.window.createTextEditorDecorationType({
    after: { color, fontStyle: "italic", margin: "0 0 0 3em" },
  });
  const margin = vscode.window.createTextEditorDecorationType({
    before: { color, width: `${MARGIN_WIDTH}ch`, margin: "0 2ch 0 0" },
  });
  // Answers are kept by the document's version, so a move of the cursor asks nothing.
  const known = new WeakMap<vscode.TextDocument, { version: number; authors: Authors }>();
  let pause: NodeJS.Timeout | undefined;
  let asking = new vscode.CancellationTokenSource();

  function current({ document }: vscode.TextEditor): Authors | undefined {
    const answer = known.get(document);
    return setting("authors") && answer?.version === document.version ? answer.authors : undefined;
  }

  function drawBeside(editor: vscode.TextEditor): void {
    const line = editor.selection.active.line;
    const text = setting("authorsInMargin") ? undefined : labelOf(current(editor), line);
    const { end } = editor.document.lineAt(line).range;
    const renderOptions = { after: { contentText: text } };
    editor.setDecorations(
      beside,
      text ? [{ range: new vscode.Range(end, end), renderOptions }] : [],
    );
  }

  function drawMargin(editor: vscode.TextEditor): void {
    const authors = setting("authorsInMargin") ? current(editor) : undefined;
    editor.setDecorations(margin, authors ? marginOf(authors, editor.document.lineCount) : []);
  }

  async function refresh(): Promise<void> {
    asking.cancel();
    const { token } = (asking = new vscode.CancellationTokenSource());
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      if (setting("authors") && document.uri.scheme === "file" && server.state === "running") {
        const [args, version] = [{ ...buffer(editor), view: false, show: false }, document.version];
        try {
          known.set(document, { version, authors: await server.call("apx.lines", args, token) });
        } catch (error) {
          if (token.isCancellationRequested) {
            return;
          }
          vscode.window.setStatusBarMessage(`APX: ${explain(error)}`, 5000);
        }
      }
      drawBeside(editor);
      drawMargin(editor);
    }
  }

  function refreshSoon(): void {
    clearTimeout(pause);
    pause = setting("authors") ? setTimeout(() => void refresh(), PAUSE_MS) : undefined;
  }

  server.on(logChanged, refreshSoon);
  server.on(forgot, refreshSoon);
  return vscode.Disposable.from(
    beside,
    margin,
    registerCommand("apx.ui.authors", () => toggle(false)),
    registerCommand("apx.ui.authorsInMargin", () => toggle(true)),
    server.onDidChangeState(refresh),
    vscode.window.onDidChangeVisibleTextEditors(refresh),
    vscode.window.onDidChangeWindowState(({ focused }) => focused && refreshSoon()),
    vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => drawBeside(textEditor)),
    vscode.workspace.onDidChangeTextDocument(
      ({ document }) => known.has(document) && refreshSoon(),
    ),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("apx")) {
        void refresh();
      }
    }),
  );
}

function setting(name: string): boolean {
  return vscode.workspace.getConfiguration("apx").get(name, false);
}

async function toggle(inMargin: boolean): Promise<void> {
  const on = !(setting("authors") && setting("authorsInMargin") === inMargin);
  const settings = vscode.workspace.getConfiguration("apx");
  await settings.update("authorsInMargin", (on && inMargin) || undefined, true);
  await settings.update("authors", on || undefined, true);
  const text = on ? "showing which agent wrote a line" : "agents' lines are hidden";
  vscode.window.setStatusBarMessage(`APX: ${text}`, 4000);
}

function labelOf(authors: Authors | undefined, line: number): string | undefined {
  const message = authors?.lines[line]?.message;
  return message ? authors.turns[message]?.label : undefined;
}

/** A label runs on down its turn's stretch. Every line gets one, or the code would not line up. */
function marginOf(authors: Authors, lineCount: number): vscode.DecorationOptions[] {
  const turnOf = (line: number) => authors.lines[line]?.message;
  const row = new RegExp(`\\S.{0,${MARGIN_WIDTH - 4}}(?= |$)|\\S{1,${MARGIN_WIDTH - 3}}`, "gu");
  let rows: string[] = [];
  return Array.from({ length: lineCount }, (_, line) => {
    if (turnOf(line) !== turnOf(line - 1)) {
      rows = labelOf(authors, line)?.match(row) ?? [];
    }
    const words = rows.shift() ?? "";
    const isCut = rows.length > 0 && turnOf(line) !== turnOf(line + 1);
    const contentText = turnOf(line) ? `│ ${words}${isCut ? "…" : ""}` : "\u00a0";
    return {
      range: new vscode.Range(line, 0, line, 0),
      renderOptions: { before: { contentText } },
    };
  });
}
