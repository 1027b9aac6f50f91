// Saving, replacing and retiring project notes: the questions, drafts, and ways past a refusal.

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient";

import { answered, input, offer, pick, registerCommand, tell } from "./dialogs";
import { item } from "./pickers";
import { activeEditor, currentProject } from "./project";
import { listFilters, Note, NoteArguments } from "./protocol";
import { Server } from "./server";

interface Refusal {
  choices?: { title: string; command: string; arguments: Partial<NoteArguments> }[];
}

interface Selected {
  document: vscode.TextDocument;
  selection: vscode.Range;
}

interface Chosen {
  project: string;
  note: Note;
}

export function openNote({ path, line }: { path: string; line: number }): Thenable<unknown> {
  const selection = new vscode.Range(line, 0, line, 0);
  return vscode.window.showTextDocument(vscode.Uri.file(path), { selection });
}

export class Notes {
  constructor(
    private readonly server: Server,
    private readonly drafts: vscode.Memento,
  ) {}

  register(): vscode.Disposable {
    const drafted = new vscode.EventEmitter<void>();
    const markDraft = () => {
      void vscode.commands.executeCommand("setContext", "apx.inDraft", !!this.activeDraft());
      drafted.fire();
    };
    markDraft();
    return vscode.Disposable.from(
      registerCommand("apx.ui.saveNote", () => this.saveActive()),
      registerCommand("apx.ui.editNote", async () =>
        this.edit(this.withDraft(await this.offered("apx.editNote"))),
      ),
      registerCommand("apx.editNote", (note: NoteArguments) => this.edit(this.withDraft(note))),
      registerCommand("apx.ui.retireNote", (clicked?: Chosen) => this.retire(clicked)),
      registerCommand("apx.ui.replaceNote", (clicked?: Chosen) => this.replace(clicked)),
      registerCommand("apx.saveDraft", (draft: vscode.TextDocument) => this.saveDraft(draft)),
      vscode.window.onDidChangeActiveTextEditor(markDraft),
      // The next untitled document takes the name of one that was closed.
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
        for (const { input } of closed) {
          if (input instanceof vscode.TabInputText && input.uri.scheme === "untitled") {
            void this.drafts.update(`draft ${input.uri.path}`, undefined);
          }
        }
      }),
      vscode.languages.registerCodeLensProvider(
        { scheme: "untitled" },
        {
          onDidChangeCodeLenses: drafted.event,
          provideCodeLenses: (draft) => {
            const title = "$(bookmark) Save as project note";
            const save = { title, command: "apx.saveDraft", arguments: [draft] };
            const top = new vscode.Range(0, 0, 0, 0);
            return this.noteOf(draft) ? [new vscode.CodeLens(top, save)] : [];
          },
        },
      ),
    );
  }

  private activeDraft(): vscode.TextDocument | undefined {
    const document = vscode.window.activeTextEditor?.document;
    return document && this.noteOf(document) ? document : undefined;
  }

  /** A code action knows only the words of a draft, not its source or the note that it replaces. */
  private withDraft(note: NoteArguments): NoteArguments {
    const draft = note.body && !note.message && !note.replaces ? this.activeDraft() : undefined;
    return draft ? { ...note, ...this.noteOf(draft), body: note.body } : note;
  }

  saveOffered(note: NoteArguments): Promise<void> {
    const whole = this.withDraft(note);
    return this.save(whole, whole === note ? undefined : this.activeDraft());
  }

  /** Kept by the workspace, since a draft outlives a reload of the window. */
  private noteOf({ uri }: vscode.TextDocument): NoteArguments | undefined {
    return uri.scheme === "untitled" ? this.drafts.get(`draft ${uri.path}`) : undefined;
  }

  private async save(note: NoteArguments, draft?: vscode.TextDocument): Promise<void> {
    const heading = `Save as project note${note.kind ? "" : " (1/2)"}`;
    const title = await input(heading, "The note's title", note.title);
    await this.write({ ...note, title, kind: note.kind ?? (await this.askForKind()) }, draft);
  }

  private async askForKind(): Promise<string | undefined> {
    const { noteKinds } = await (await this.server.ready()).sendRequest(listFilters);
    const kinds = noteKinds.map((kind) => ({
      ...kind,
      label: kind.name.replace(/^./, (first) => first.toUpperCase()),
    }));
    const items = [{ label: "Plain note", name: undefined }, ...kinds];
    return (await pick("Save as project note (2/2): what kind?", items)).name;
  }

  private async retire(clicked?: Chosen): Promise<void> {
    const { project, note } = await this.choose("Retire which note?", clicked);
    const title = note.kind === "follow-up" ? "Mark the follow-up done" : "Retire the note";
    const reason = await answered(vscode.window.showInputBox({ title, prompt: "Why? (optional)" }));
    const { report } = await this.server.call("apx.retireNote", { project, note: note.id, reason });
    tell(report.join(" "));
  }

  private async replace(clicked?: Chosen): Promise<void> {
    const { project, note } = await this.choose("Replace which note?", clicked);
    const { id, title, body, kind } = note;
    await this.edit({ project, replaces: id, title, body, kind: kind ?? undefined });
  }

  private async choose(title: string, clicked?: Chosen): Promise<Chosen> {
    if (clicked?.note) {
      return clicked;
    }
    const project = await currentProject();
    const rows = await this.server.rows("apx.notes", { project, standing: true });
    if (!rows.length) {
      throw new Error("No note stands in this project.");
    }
    return { project, note: (await pick(title, rows.map(item))).note };
  }

  private async saveActive(): Promise<void> {
    const { document } = activeEditor();
    await (this.noteOf(document)
      ? this.saveDraft(document)
      : this.save(await this.offered("apx.saveNote")));
  }

  /** One that came without a title is offered that of its text as it now reads. */
  private async saveDraft(draft: vscode.TextDocument): Promise<void> {
    const note = { ...this.noteOf(draft)!, body: draft.getText() };
    if (!note.title && note.body.trim()) {
      const selection = draft.validateRange(new vscode.Range(0, 0, draft.lineCount, 0));
      note.title = (await this.offered("apx.saveNote", { document: draft, selection })).title;
    }
    return this.save(note, draft);
  }

  /** The server knows what a selection means, so the menu takes the lightbulb's arguments. */
  private async offered(
    command: string,
    { document, selection }: Selected = activeEditor(),
  ): Promise<NoteArguments> {
    const client = await this.server.ready();
    const actions = (await client.sendRequest(lsp.CodeActionRequest.type, {
      textDocument: client.code2ProtocolConverter.asTextDocumentIdentifier(document),
      range: client.code2ProtocolConverter.asRange(selection),
      context: { diagnostics: [], triggerKind: lsp.CodeActionTriggerKind.Invoked },
    })) as lsp.CodeAction[] | null;
    const action = actions?.find((action) => action.command?.command === command);
    if (!action) {
      const reason = actions?.find(({ disabled }) => disabled)?.disabled?.reason;
      throw new Error(reason ?? "Select some text, or put the cursor in a reply.");
    }
    return action.command?.arguments?.[0] as NoteArguments;
  }

  private async edit(note: NoteArguments): Promise<void> {
    const draft = await vscode.workspace.openTextDocument({
      language: "markdown",
      content: note.body,
    });
    await this.drafts.update(`draft ${draft.uri.path}`, { ...note, body: undefined });
    await vscode.window.showTextDocument(draft);
  }

  private async write(note: NoteArguments, draft?: vscode.TextDocument): Promise<void> {
    try {
      const saved = await this.server.call("apx.saveNote", note);
      // A draft that was edited again since holds text that is saved nowhere.
      if (draft && !draft.isClosed && draft.getText().trim() === note.body?.trim()) {
        await vscode.window.showTextDocument(draft);
        await vscode.commands.executeCommand("workbench.action.revertAndCloseActiveEditor");
      }
      const file = vscode.workspace.asRelativePath(saved.path);
      offer("Information", `Saved the note in ${file}.`, { "Open Note": () => openNote(saved) });
    } catch (error) {
      const { message, data } = error as lsp.ResponseError<Refusal>;
      const buttons: Record<string, () => unknown> = {};
      for (const { title, command, arguments: changes } of data?.choices ?? []) {
        if (command === "apx.saveNote") {
          buttons[title] = () => this.write({ ...note, ...changes }, draft);
        } else if (!draft) {
          buttons[title] = () => this.edit({ ...note, ...changes });
        }
      }
      if (!Object.keys(buttons).length) {
        throw error;
      }
      offer("Warning", message, buttons);
    }
  }
}
