// Marking the words that a search found. They come as semantic tokens, which have no background.

import * as vscode from "vscode";

import { Server } from "./server";
import { VIEW } from "./uris";

export function markMatches(server: Server): vscode.Disposable {
  const matches = new WeakMap<vscode.TextDocument, vscode.Range[]>();
  const mark = vscode.window.createTextEditorDecorationType({
    backgroundColor: new vscode.ThemeColor("editor.findMatchHighlightBackground"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.findMatchForeground"),
  });
  const draw = () => {
    for (const editor of vscode.window.visibleTextEditors) {
      if (matches.has(editor.document)) {
        editor.setDecorations(mark, matches.get(editor.document) ?? []);
      }
    }
  };

  server.middleware.provideDocumentRangeSemanticTokens = (document, range, token, next) =>
    document.uri.scheme === VIEW ? next(document, range, token) : null;
  server.middleware.provideDocumentSemanticTokens = async (document, token, next) => {
    const tokens = document.uri.scheme === VIEW ? await next(document, token) : null;
    if (tokens) {
      const { capabilities } = (await server.ready()).initializeResult ?? {};
      const kinds = capabilities?.semanticTokensProvider?.legend.tokenTypes ?? [];
      matches.set(document, rangesOf(tokens.data, kinds.indexOf("match")));
      draw();
    }
    return tokens;
  };
  return vscode.Disposable.from(mark, vscode.window.onDidChangeVisibleTextEditors(draw));
}

function rangesOf(data: Uint32Array, wanted: number): vscode.Range[] {
  const ranges = [];
  for (let [at, line, start] = [0, 0, 0]; at < data.length; at += 5) {
    const [down = 0, across = 0, length = 0, kind] = data.subarray(at, at + 4);
    [line, start] = [line + down, down ? across : start + across];
    if (kind === wanted) {
      ranges.push(new vscode.Range(line, start, line, start + length));
    }
  }
  return ranges;
}
