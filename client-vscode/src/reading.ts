// One followed view: whether its reader has paused it, and the text that they are shown.

import * as vscode from "vscode";

import { messagesIn, withoutSteps } from "./folding";
import { editorsOf, isTail } from "./uris";

export class Reading {
  /** Until its end is seen, so that a view which the window restores keeps its place. */
  paused = true;
  /** How many messages have come since the pause. */
  unseen = 0;
  /** A newer text waits, because it would change what is being read. */
  held = false;
  /** The next text is wanted whatever it changes. */
  expecting = false;
  /** In a tail, the lines that stand for steps. */
  closed: number[] = [];
  private messages?: Set<string>;

  /** `opened`: in a tail, the messages whose steps were asked for. */
  constructor(
    private readonly uri: vscode.Uri,
    readonly opened: Set<string>,
  ) {}

  shown(file: string): [text: string, closed: number[]] {
    return isTail(this.uri) ? withoutSteps(file, this.opened) : [file, []];
  }

  /** The text to show: the new one, unless it differs where someone is reading, or above. */
  admit(file: string): string {
    const messages = messagesIn(file);
    if (this.paused && this.messages && !this.expecting) {
      this.unseen += messages.filter((id) => !this.messages?.has(id)).length;
    }
    this.messages = new Set(messages);
    const [text, closed] = this.shown(file);
    const readers = this.paused && !this.expecting ? editorsOf(this.uri) : [];
    for (const { document, selection, visibleRanges } of readers) {
      const end = selection.isEmpty ? visibleRanges.at(-1)?.end : selection.end;
      if (end && !text.startsWith(document.getText().slice(0, document.offsetAt(end)))) {
        this.held = true;
        return document.getText();
      }
    }
    [this.held, this.closed] = [false, closed];
    // No change will come to end the wait.
    this.expecting &&= editorsOf(this.uri).some(({ document }) => document.getText() !== text);
    return text;
  }
}
