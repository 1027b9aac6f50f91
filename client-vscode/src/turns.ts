// Putting a question to the server, and keeping it when nobody can answer it yet.

import * as vscode from "vscode";
import { ResponseError } from "vscode-languageclient";

import { explain, isCancellation, offer, reporting, waitingFor } from "./dialogs";
import { Selection } from "./protocol";
import { Server } from "./server";
import { label } from "./text";

export type Command = "apx.exec" | "apx.run" | "apx.send";

export interface Turn {
  command: Command;
  name: string;
  args: { project: string; prompt?: string; selection?: Selection } & Record<string, unknown>;
}

interface Way extends vscode.QuickPickItem {
  take: () => unknown;
}

const KEPT = "keptQuestion";

export class Turns {
  private awaitingSave?: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly memory: vscode.Memento,
  ) {}

  /** The question that nobody could answer. It outlasts the restart that a new key needs. */
  get kept(): string | undefined {
    return this.memory.get(KEPT);
  }

  async take(turn: Turn, unready?: (error: unknown) => void): Promise<void> {
    const { command, name, args } = turn;
    this.dropKept();
    try {
      await waitingFor(name, (token) => this.server.call(command, args, token));
    } catch (error) {
      const { reason, session } = detailsOf(error);
      // Settings that are being written may also have a mistake in them.
      if (reason === "not_set_up" || (unready && !session && !isCancellation(error))) {
        void this.memory.update(KEPT, args.prompt);
        return unready ? unready(error) : this.offerWays(turn);
      }
      if (!session || isCancellation(error)) {
        throw error;
      }
      const again = command === "apx.send" ? turn : { ...turn, args: { ...args, session } };
      offer("Error", explain(error), { "Try Again": () => this.take(again) });
    }
  }

  async openSettings(project: string): Promise<vscode.TextDocument> {
    const { path, line } = await this.server.call("apx.settings", { project });
    const selection = new vscode.Range(line, 0, line, 0);
    const options = { selection, preview: false };
    return (await vscode.window.showTextDocument(vscode.Uri.file(path), options)).document;
  }

  private async offerWays(turn: Turn): Promise<void> {
    const title = `No ${turn.command === "apx.run" ? "coding agent" : "model"} is set up yet`;
    const ways = turn.args.prompt ? await this.others(turn) : [];
    const setUp = {
      label: "$(gear) Set one up",
      description: "in the settings file; saving it asks your question",
      take: () => this.setUp(turn),
    };
    const options = { title, placeHolder: "Who should answer?", ignoreFocusOut: true };
    const way = ways.length ? await vscode.window.showQuickPick([...ways, setUp], options) : setUp;
    await way?.take();
  }

  private async others({ args }: Turn): Promise<Way[]> {
    const { runtimes } = await this.server.call("apx.agents", { project: args.project });
    const ways: Way[] = runtimes
      .filter(({ installed }) => installed && vscode.workspace.isTrusted)
      .map(({ name }) => ({
        label: `$(tools) ${label(name)}`,
        description: "coding agent, with its tools",
        take: () => this.take({ command: "apx.run", name, args: { ...args, runtime: name } }),
      }));
    if (!args.agent && !args.session && (await vscode.lm.selectChatModels()).length) {
      const query = [`@apx ${args.prompt}`, args.selection?.text].filter(Boolean).join("\n\n");
      const take = () => {
        this.dropKept();
        return vscode.commands.executeCommand("workbench.action.chat.open", { query });
      };
      ways.unshift({ label: "$(sparkle) VS Code's model", description: "in the chat panel", take });
    }
    return ways;
  }

  private async setUp(turn: Turn): Promise<void> {
    const settings = await this.openSettings(turn.args.project);
    const { onWillSaveTextDocument, onDidSaveTextDocument, onDidCloseTextDocument } =
      vscode.workspace;
    const stillUnready = (error: unknown) => {
      offer("Warning", explain(error));
      awaitSave();
    };
    const awaitSave = () => {
      const notice = vscode.window.setStatusBarMessage("$(gear) File: Save asks your question");
      // Auto Save also writes settings that are half typed.
      let byHand = false;
      this.awaitingSave = vscode.Disposable.from(
        notice,
        onWillSaveTextDocument(({ document, reason }) => {
          if (document === settings) {
            byHand = reason === vscode.TextDocumentSaveReason.Manual;
          }
        }),
        onDidSaveTextDocument((saved) => {
          if (saved === settings && byHand) {
            void reporting(() => this.take(turn, stillUnready));
          }
        }),
        onDidCloseTextDocument((closed) => {
          if (closed === settings) {
            this.awaitingSave?.dispose();
          }
        }),
      );
    };
    awaitSave();
    offer("Information", "Your question is kept. Fill in this file, and File: Save asks it.");
  }

  private dropKept(): void {
    this.awaitingSave?.dispose();
    void this.memory.update(KEPT, undefined);
  }
}

/** A turn that was logged has a `session`. */
function detailsOf(error: unknown): { reason?: string; session?: string } {
  return (error instanceof ResponseError && (error.data as object | undefined)) || {};
}
