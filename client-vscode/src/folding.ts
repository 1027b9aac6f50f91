// Folding each reply's actions once, so that a group which the reader opens stays open.

import * as vscode from "vscode";

import { isFollowed, isTail, VIEW } from "./uris";

const HEADING = /^## .* · `(\w+)`$/;
const DIGEST_ROW = /^- [✓✗→] .* · `(\w{12})`$/;
const GROUP = /^(> )?\*\*\d/;
const STEP = /^[->] /;

const folded = new WeakMap<vscode.TextDocument, { version: number; groups: Set<string> }>();

/** The id in the heading above a line. Logged text is indented, so it cannot pass for one. */
export function messageAt(document: vscode.TextDocument, line: number): string | undefined {
  if (document.lineAt(0).text.startsWith("# Digest · ")) {
    return DIGEST_ROW.exec(document.lineAt(line).text)?.[1];
  }
  while (line > 0 && !document.lineAt(line).text.startsWith("## ")) {
    line--;
  }
  return HEADING.exec(document.lineAt(line).text)?.[1];
}

export function messagesIn(text: string): string[] {
  return [...text.matchAll(new RegExp(HEADING, "gm"))].map((found) => found[1]!);
}

/**
 * A tail's text without the steps of the messages that are not `opened`, and the lines that stand
 * for them. VS Code can fold only the active editor, and a tail is mostly watched from another.
 */
export function withoutSteps(text: string, opened: Set<string>): [string, number[]] {
  const [kept, closed]: [string[], number[]] = [[], []];
  let message = "";
  for (const line of text.split("\n")) {
    message = HEADING.exec(line)?.[1] ?? message;
    if (STEP.test(line) && GROUP.test(kept.at(-1) ?? "") && !opened.has(message)) {
      closed.push(...(closed.at(-1) === kept.length - 1 ? [] : [kept.length - 1]));
    } else {
      kept.push(line);
    }
  }
  return [kept.join("\n"), closed];
}

/** Leaves open the group that the cursor is in, as when a search has led to a step. */
export async function foldNewActions(): Promise<void> {
  const editor = foldable();
  if (!editor || editor.document.version === folded.get(editor.document)?.version) {
    return;
  }
  const { document } = editor;
  const { version } = document;
  const ranges = await vscode.commands.executeCommand<vscode.FoldingRange[] | undefined>(
    "vscode.executeFoldingRangeProvider",
    document.uri,
  );
  if (!ranges?.length || editor !== foldable() || document.version !== version) {
    return;
  }
  const groups = folded.get(document)?.groups ?? new Set();
  const cursor = editor.selection.active.line;
  const selectionLines: number[] = [];
  let [previous, ordinal]: [string | undefined, number] = [undefined, 0];
  for (const { start, end, kind } of ranges) {
    if (kind === vscode.FoldingRangeKind.Region) {
      const message = messageAt(document, start);
      [previous, ordinal] = [message, message === previous ? ordinal + 1 : 0];
      if (!groups.has(`${message} ${ordinal}`) && !(start < cursor && cursor <= end)) {
        selectionLines.push(start);
      }
      groups.add(`${message} ${ordinal}`);
    }
  }
  folded.set(document, { groups, version });
  if (selectionLines.length) {
    await vscode.commands.executeCommand("editor.fold", { selectionLines, levels: 1 });
  }
}

export function cursorInSight({ selection, visibleRanges }: vscode.TextEditor): boolean {
  return visibleRanges.some((range) => range.contains(selection.start));
}

/** VS Code does not count the empty line after a final folded group as visible. */
export function showsEnd({ document, visibleRanges }: vscode.TextEditor): boolean {
  const bottom = visibleRanges.at(-1)?.end.line ?? 0;
  const rest = document.getText(new vscode.Range(bottom, 0, document.lineCount, 0));
  return /^(\*\*\d.*\n(- .*\n)+)?$/.test(rest);
}

/** The fold command acts on the active editor, and scrolls it to the cursor. */
function foldable(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== VIEW || isTail(editor.document.uri)) {
    return undefined;
  }
  const isSelecting = !editor.selection.isEmpty && isFollowed(editor.document.uri);
  return cursorInSight(editor) && !isSelecting ? editor : undefined;
}
