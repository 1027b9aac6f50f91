// Keeping a followed view at its end, until the reader selects, scrolls up or unfolds.

import * as vscode from "vscode";

import { registerCommand } from "./dialogs";
import { cursorInSight, foldNewActions, messageAt, showsEnd } from "./folding";
import { Movement } from "./movement";
import { Reading } from "./reading";
import { counted } from "./text";
import { editorsOf, isFollowed, isTail } from "./uris";

const SETTLE_MS = 40;

export class Following {
  private readonly readings = new Map<string, Reading>();
  private readonly movements = new WeakMap<vscode.TextEditor, Movement>();
  private readonly notice = vscode.window.createStatusBarItem(
    "paused",
    vscode.StatusBarAlignment.Left,
  );
  private readonly ellipsis = vscode.window.createTextEditorDecorationType({
    after: { contentText: " ⋯", color: new vscode.ThemeColor("editor.foldPlaceholderForeground") },
    cursor: "pointer",
  });
  private timer?: NodeJS.Timeout;

  /** `unfolded` outlives a reload of the window, which would otherwise move the reader's lines. */
  constructor(
    private readonly reload: (uri: vscode.Uri) => void,
    private readonly unfolded: vscode.Memento,
  ) {
    this.notice.name = "APX: paused view";
    this.notice.command = "apx.ui.follow";
    this.notice.tooltip = "Go to the end, and follow";
  }

  register(): vscode.Disposable {
    const { window, workspace } = vscode;
    return vscode.Disposable.from(
      this.notice,
      this.ellipsis,
      registerCommand("apx.ui.follow", () => this.waiting().forEach((each) => this.resume(each))),
      registerCommand("apx.enter", () => this.enter()),
      window.onDidChangeTextEditorSelection((event) => this.selected(event)),
      window.onDidChangeTextEditorVisibleRanges(({ textEditor }) => {
        if (isFollowed(textEditor.document.uri)) {
          this.movement(textEditor).moved(textEditor.visibleRanges);
          if (showsEnd(textEditor)) {
            this.movement(textEditor).reachedEnd(textEditor.visibleRanges);
          }
        }
        this.settle();
      }),
      window.onDidChangeVisibleTextEditors(() => this.settle()),
      window.onDidChangeActiveTextEditor(() => this.settle()),
      workspace.onDidChangeTextDocument(({ document }) => this.changed(document.uri)),
      workspace.onDidCloseTextDocument(({ uri }) => this.closed(uri)),
    );
  }

  reading(uri: vscode.Uri): Reading {
    const reading =
      this.readings.get(uri.toString()) ??
      new Reading(uri, new Set(this.unfolded.get<string[]>(`unfolded ${uri.query}`)));
    this.readings.set(uri.toString(), reading);
    return reading;
  }

  admit(uri: vscode.Uri, file: string): string {
    this.settle();
    return isFollowed(uri) ? this.reading(uri).admit(file) : file;
  }

  resume(editor: vscode.TextEditor): void {
    const end = new vscode.Position(editor.document.lineCount - 1, 0);
    editor.selection = new vscode.Selection(end, end);
    this.follow(editor);
    this.reveal(editor);
  }

  settle(): void {
    clearTimeout(this.timer);
    const timer = (this.timer = setTimeout(() => {
      // Lenses move the viewport to and fro. An answer from the window comes after all of that.
      void vscode.commands
        .executeCommand("setContext", "apx.paused", this.waiting().length > 0)
        .then(() => timer === this.timer && this.settled());
    }, SETTLE_MS));
  }

  private closed(uri: vscode.Uri): void {
    if (this.readings.delete(uri.toString())) {
      void this.unfolded.update(`unfolded ${uri.query}`, undefined);
    }
  }

  private movement(editor: vscode.TextEditor): Movement {
    const movement = this.movements.get(editor) ?? new Movement();
    this.movements.set(editor, movement);
    return movement;
  }

  private follow({ document }: vscode.TextEditor): void {
    const reading = Object.assign(this.reading(document.uri), { paused: false, unseen: 0 });
    if (reading.held) {
      this.reload(document.uri);
    }
    this.settle();
  }

  private reveal(editor: vscode.TextEditor): void {
    const last = editor.document.lineCount - 1;
    this.movement(editor).leave();
    editor.revealRange(new vscode.Range(last, 0, last, 0));
    this.settle();
  }

  private changed(uri: vscode.Uri): void {
    if (isFollowed(uri)) {
      const reading = Object.assign(this.reading(uri), { expecting: false });
      for (const editor of reading.paused ? [] : editorsOf(uri)) {
        this.movement(editor).grew();
        this.reveal(editor);
      }
      this.settle();
    }
  }

  private selected({ textEditor: editor, kind }: vscode.TextEditorSelectionChangeEvent): void {
    const { Keyboard, Mouse } = vscode.TextEditorSelectionChangeKind;
    const { document, selection } = editor;
    if (isFollowed(document.uri)) {
      const wentBack = kind === Keyboard && !cursorInSight(editor);
      this.reading(document.uri).paused ||= !selection.isEmpty || wentBack;
      if (kind === Mouse && selection.isEmpty) {
        this.unfold(editor);
      }
    }
    this.settle();
  }

  /** Says whether the cursor's line stood for steps. */
  private unfold({ document, selection }: vscode.TextEditor): boolean {
    const reading = isTail(document.uri) ? this.reading(document.uri) : undefined;
    if (!reading?.closed.includes(selection.active.line)) {
      return false;
    }
    reading.opened.add(messageAt(document, selection.active.line) ?? "");
    void this.unfolded.update(`unfolded ${document.uri.query}`, [...reading.opened]);
    reading.paused = reading.expecting = true;
    this.reload(document.uri);
    return true;
  }

  private async enter(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (editor && !this.unfold(editor)) {
      const { line } = editor.selection.active;
      const text = editor.document.getText(new vscode.Range(line, 0, line + 1, 2));
      const action = /^(> )?\*\*\d.*\n[->] /.test(text) ? "toggleFold" : "action.revealDefinition";
      await vscode.commands.executeCommand(`editor.${action}`);
    }
  }

  private settled(): void {
    const editors = vscode.window.visibleTextEditors.filter((it) => isFollowed(it.document.uri));
    const moving = editors.filter((editor) => this.keepAtEnd(editor));
    for (const editor of editors) {
      const { closed } = this.reading(editor.document.uri);
      const lines = closed.filter((line) => line < editor.document.lineCount);
      const ranges = lines.map((line) => editor.document.lineAt(line).range);
      editor.setDecorations(this.ellipsis, ranges);
    }
    this.showPause();
    // Not while a view is on its way to the end, or the fold would scroll it back.
    if (!moving.length) {
      void foldNewActions();
    }
  }

  /** Says whether it scrolled. */
  private keepAtEnd(editor: vscode.TextEditor): boolean {
    const { document, selection, visibleRanges: now } = editor;
    const reading = this.reading(document.uri);
    if (showsEnd(editor)) {
      this.movement(editor).reachedEnd(now);
      if (reading.paused && selection.isEmpty && !reading.expecting) {
        this.follow(editor);
      } else if (selection.isEmpty && !cursorInSight(editor)) {
        const bottom = now.at(-1)?.end.line ?? 0;
        editor.selection = new vscode.Selection(bottom, 0, bottom, 0);
      }
      return false;
    }
    const cause = this.movement(editor).cause(editor);
    reading.paused ||= cause === "reader";
    if (cause === "layout" && !reading.paused) {
      this.reveal(editor);
      return true;
    }
    return false;
  }

  /** A conversation is mostly read away from its end, so there only news is worth a notice. */
  private waiting(): vscode.TextEditor[] {
    return vscode.window.visibleTextEditors.filter(({ document: { uri } }) => {
      const reading = isFollowed(uri) ? this.reading(uri) : undefined;
      return reading?.paused && (isTail(uri) || reading.unseen || reading.held);
    });
  }

  private showPause(): void {
    const waiting = this.waiting();
    const readings = new Set(waiting.map(({ document }) => this.reading(document.uri)));
    const unseen = [...readings].reduce((sum, reading) => sum + reading.unseen, 0);
    const news = unseen ? `, ${counted(unseen, "new message")}` : "";
    this.notice.text = `$(debug-pause) Paused${news} · Resume`;
    this.notice.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
    this.notice[waiting.length ? "show" : "hide"]();
    void vscode.commands.executeCommand("setContext", "apx.paused", waiting.length > 0);
  }
}
