// Why the end of a view has left sight. VS Code reports a scroll and a new layout alike.

import * as vscode from "vscode";

type Ranges = readonly vscode.Range[];

/** Wrapping anew can raise the top by one row, which is at most this many characters. */
const WIDEST_ROW = 300;
/** One notch of a wheel scrolls about this many rows. */
const NOTCH = 3;

/** Lenses, new text and a smaller editor push the end down, but only scrolling raises the top. */
export function whatMoved(
  document: vscode.TextDocument,
  before: Ranges,
  now: Ranges,
): "reader" | "layout" | "unclear" {
  const [was, is] = [before, now].map((ranges) => ranges[0]?.union(ranges.at(-1)!));
  if (!was || !is) {
    return "layout";
  }
  const raised = document.offsetAt(was.start) - document.offsetAt(is.start);
  if (was.start.line - is.start.line > 1 || raised > WIDEST_ROW || unfolded(before, now)) {
    return "reader";
  }
  // Perhaps the start of a scroll, which must not be pulled back.
  return raised > 0 && was.end.line - is.end.line <= NOTCH ? "unclear" : "layout";
}

/** A fold hides the lines between two visible ranges. */
function unfolded(before: Ranges, now: Ranges): boolean {
  const hidden = before.slice(0, -1).map(({ end }) => new vscode.Position(end.line + 1, 0));
  return hidden.some((place) => now.some((range) => range.contains(place)));
}
