// The extension's entry point, and the API that it gives other extensions.

import * as vscode from "vscode";

import { registerAgentCommands } from "./agents";
import { stopAnswering } from "./answering";
import { showAuthors } from "./authors";
import { registerBlame } from "./blame";
import { joinChat } from "./chat";
import { reporting } from "./dialogs";
import { Diffs } from "./diffs";
import { Notes } from "./notes";
import { registerPalette } from "./palette";
import { registerPlain } from "./plain";
import { evidentProject } from "./project";
import { Logged, NoteArguments, Results } from "./protocol";
import { registerResume, resume } from "./resume";
import { Server } from "./server";
import { showSidebar } from "./sidebar";
import { showStatus } from "./status";
import { serveViews } from "./views";

export interface Api {
  /** Logs a turn, given as the arguments of `apx.log`. Rejects with the reason if it cannot. */
  log(turn: Record<string, unknown>): Promise<Logged>;
}

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): Api {
  const server = (running = new Server(context));
  const notes = new Notes(server, context.workspaceState);
  const diffs = new Diffs(server);

  // Lenses, code actions and chat buttons name the server's own commands, and arrive here.
  const wrapped: Record<string, (args: object) => unknown> = {
    "apx.saveNote": (args) => notes.saveOffered(args as NoteArguments),
    "apx.capture": (args) =>
      vscode.commands.executeCommand("all" in args ? "apx.ui.captureAll" : "apx.ui.capture"),
    "apx.resume": (args) => resume(server, args),
    "apx.diff": (args) => diffs.open(args),
  };
  server.middleware.executeCommand = (command, [args = {}]: unknown[]) =>
    reporting(() =>
      (wrapped[command] ?? ((given) => server.call(command as keyof Results, given)))(
        args as object,
      ),
    );

  context.subscriptions.push(
    showStatus(server),
    serveViews(server, context.workspaceState),
    showSidebar(server),
    registerPalette(server),
    registerAgentCommands(server, context.workspaceState),
    registerResume(server),
    notes.register(),
    diffs.register(),
    showAuthors(server),
    registerBlame(server, diffs),
    joinChat(server, context.workspaceState),
    registerPlain(server, context.extension.packageJSON as never),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("apx.serverPath")) {
        void server.restart();
      }
    }),
  );
  void server.restart();
  return { log: (turn) => server.call("apx.log", { project: evidentProject(), ...turn }) };
}

export async function deactivate(): Promise<void> {
  await stopAnswering();
  await running?.stop();
}
