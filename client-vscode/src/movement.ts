// Why the end of a view has left sight. VS Code reports a scroll and a new layout alike.

import * as vscode from "vscode";

type Ranges = readonly vscode.Range[];
type Cause = "reader" | "layout" | "unclear";

/** No row holds more characters than the first, or fewer than the second unless its line ends. */
const [WIDEST_ROW, NARROWEST_ROW] = [300, 20];
/** Within this many lines of the end, a reader has not left it. */
const NEAR_LINES = 8;
const STALE_MS = 2000;
/** New text and a new width can, together, move the view once as a scroll would. */
const UNSETTLED_MS = 1000;

/** Where one editor stood whenever the end was in sight. */
export class Movement {
  private atEnd?: Ranges;
  private former: { top: number; left: number }[] = [];
  private grewAt = 0;
  private last?: { top: vscode.Position; bottom: vscode.Position };
  private stepsUp = 0;

  reachedEnd(visible: Ranges): void {
    this.atEnd = visible;
    this.stepsUp = 0;
  }

  grew(): void {
    this.grewAt = Date.now();
  }

  /** A wheel or a drag comes in several steps, each of which raises both edges. */
  moved(visible: Ranges): void {
    const [top, bottom, last] = [visible[0]?.start, visible.at(-1)?.end, this.last];
    if (top && bottom) {
      this.stepsUp += Number(!!last && top.isBefore(last.top) && bottom.isBefore(last.bottom));
      this.last = { top, bottom };
    }
  }

  /** We are about to scroll to the end ourselves. */
  leave(): void {
    const top = this.atEnd?.[0]?.start.line;
    const latest = top === undefined ? [] : [{ top, left: Date.now() }];
    this.former = [...this.former, ...latest].filter(({ left }) => Date.now() - left < STALE_MS);
    this.atEnd = undefined;
  }

  cause({ document, visibleRanges }: vscode.TextEditor): Cause {
    // Text that wraps anew before our scroll was painted goes back to the place that last was.
    const line = visibleRanges[0]?.start.line ?? 0;
    const wasPutBack = this.former.some(
      ({ top, left }) => Math.abs(top - line) <= 1 && Date.now() - left < STALE_MS,
    );
    const wasJolted = Date.now() - this.grewAt < UNSETTLED_MS && this.stepsUp < 2;
    return this.atEnd && !wasPutBack && !wasJolted
      ? whatMoved(document, this.atEnd, visibleRanges)
      : "layout";
  }
}

/**
 * A scroll raises the top by as many rows as it hides at the bottom. Lenses, new text and a
 * narrower editor hardly raise the top, and a wider editor hardly hides the bottom.
 */
function whatMoved(document: vscode.TextDocument, before: Ranges, now: Ranges): Cause {
  const [was, is] = [before, now].map((ranges) => ranges[0]?.union(ranges.at(-1)!));
  if (!was || !is) {
    return "layout";
  }
  if (unfolded(before, now)) {
    return "reader";
  }
  const between = (from: vscode.Position, to: vscode.Position) => ({
    lines: to.line - from.line,
    characters: document.offsetAt(to) - document.offsetAt(from),
  });
  const [raised, hidden] = [between(is.start, was.start), between(is.end, was.end)];
  if (hidden.lines > NEAR_LINES || hidden.characters > 2 * WIDEST_ROW) {
    return raised.lines > 1 || raised.characters > WIDEST_ROW ? "reader" : "layout";
  }
  // It may be the start of a scroll, which must not be pulled back.
  const mostHiddenRows = hidden.lines + hidden.characters / NARROWEST_ROW + 2;
  return raised.characters > 0 && raised.lines <= mostHiddenRows ? "unclear" : "layout";
}

/** A fold hides the lines between two visible ranges. */
function unfolded(before: Ranges, now: Ranges): boolean {
  const hidden = before.slice(0, -1).map(({ end }) => new vscode.Position(end.line + 1, 0));
  return hidden.some((place) => now.some((range) => range.contains(place)));
}
