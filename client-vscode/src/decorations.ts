// Decorating views where the server says: markup hidden, turns set off, and a search's words.

import * as vscode from "vscode";

import { listDecorations } from "./protocol";
import { Server } from "./server";
import { editorsOf, toServer, VIEW } from "./uris";

const colour = (id: string) => new vscode.ThemeColor(id);
const LOOKS: Record<string, vscode.DecorationRenderOptions> = {
  hidden: { opacity: "0", letterSpacing: "-1ch" },
  margin: { opacity: "0" },
  steps: { opacity: "0.7" },
  speaker: { isWholeLine: true, backgroundColor: colour("apx.speakerBackground") },
  yours: {
    isWholeLine: true,
    backgroundColor: colour("apx.yourTurnBackground"),
    overviewRulerColor: colour("textLink.foreground"),
    overviewRulerLane: vscode.OverviewRulerLane.Left,
  },
};

export function decorateViews(server: Server): vscode.Disposable {
  const rangeBehavior = vscode.DecorationRangeBehavior.ClosedClosed;
  const types = Object.entries(LOOKS).map(
    ([kind, look]) =>
      [kind, vscode.window.createTextEditorDecorationType({ ...look, rangeBehavior })] as const,
  );
  const draw = async (document: vscode.TextDocument) => {
    const { uri, version } = document;
    if (uri.scheme !== VIEW || server.state !== "running") {
      return;
    }
    const textDocument = { uri: toServer(uri) };
    const found = await (await server.ready()).sendRequest(listDecorations, { textDocument });
    for (const editor of found && document.version === version ? editorsOf(uri) : []) {
      for (const [kind, type] of types) {
        editor.setDecorations(type, found?.[kind]?.map((at) => new vscode.Range(...at)) ?? []);
      }
    }
  };
  // After the library's own listeners, which tell the server of the text.
  const soon = ({ document }: { document: vscode.TextDocument }) =>
    setImmediate(() => void draw(document).catch(() => {}));
  const drawAll = () => vscode.window.visibleTextEditors.forEach(soon);
  return vscode.Disposable.from(
    ...types.map(([, type]) => type),
    markMatches(server),
    server.onDidChangeState(drawAll),
    vscode.window.onDidChangeVisibleTextEditors(drawAll),
    vscode.workspace.onDidChangeTextDocument(soon),
  );
}

/** They come as semantic tokens, which have no background. */
function markMatches(server: Server): vscode.Disposable {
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
