// Picking a conversation up again, in a terminal.

import * as vscode from "vscode";

import { offer, registerCommand, tell } from "./dialogs";
import { Conversation, messageAtCursor, pickConversation } from "./pickers";
import { currentProject } from "./project";
import { Server } from "./server";

interface Resuming {
  choose?: boolean;
}

export async function resume(server: Server, args: Resuming): Promise<void> {
  const { command, program, folder, brief, report } = await server.call("apx.resume", args);
  const another = () => resume(server, { ...args, choose: true });
  if (!command) {
    return args.choose ? tell(report[0]) : another();
  }
  if (!program) {
    return offer("Warning", `${command[0]} is not on PATH.`, { "Use Another Agent": another });
  }
  // As the terminal's own program, so that no shell reads the arguments.
  const [name, ...shellArgs] = command;
  const env = { PWD: folder };
  vscode.window.createTerminal({ name, shellPath: program, shellArgs, cwd: folder, env }).show();
  if (brief) {
    tell(report[0]);
  }
}

export function registerResume(server: Server): vscode.Disposable {
  const ask = (title: string, choose: boolean) => async (clicked?: Conversation) => {
    const message = clicked?.session ? undefined : messageAtCursor();
    const picked = message ? undefined : await pickConversation(server, title, clicked);
    const project = picked?.project ?? (await currentProject());
    const args = { project, session: message ?? picked?.session.id, choose };
    await resume(server, args);
  };
  return vscode.Disposable.from(
    registerCommand("apx.ui.resume", ask("Resume which conversation?", false)),
    registerCommand("apx.ui.handOver", ask("Hand over which conversation?", true)),
  );
}
