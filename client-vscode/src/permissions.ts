// An agent's request for permission, as a notification that goes when the request does.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { MessageActionItem, ShowMessageRequestParams } from "vscode-languageclient";

import { askForServer, cancellationOf, reminding, reporting } from "./dialogs";

/** VS Code cuts a notification at 1,000 characters, and the answers must be within them. */
const LONGEST = 240;

interface Params extends ShowMessageRequestParams {
  apx?: { request: string; project: string; session: string };
}

/** Only a notification of progress can be closed again, and it takes links in place of buttons. */
export async function putQuestion(params: Params, withdrawn: vscode.CancellationToken) {
  const { apx, message, actions = [] } = params;
  if (!apx) {
    return askForServer(params);
  }
  const id = `apx.${randomUUID().slice(0, 8)}`;
  const link = (title: string, at: number) =>
    `[${title.replace(/[[\]]/g, "").slice(0, 70)}](command:${id}?${at + 1})`;
  const question = message.length > LONGEST ? `${message.slice(0, LONGEST)}…` : message;
  const links = [...actions.map(({ title }) => title), "Show it"].map(link);
  // A bracket in a command could begin a link, or the text of the first answer.
  const title = `${question.replaceAll("[", "［")} — ${links.join(" · ")}`;

  let shown = false;
  let command: vscode.Disposable | undefined;
  const chosen = new Promise<MessageActionItem | null>((resolve) => {
    command = vscode.commands.registerCommand(id, (number: number) => {
      const action = actions[number - 1];
      shown ||= !action;
      return action ? resolve(action) : run("apx.decide", { request: apx.request });
    });
    void cancellationOf(withdrawn).then(() => resolve(null));
  });
  const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  try {
    return await reminding(
      vscode.window.withProgress(options, (_, stop) => {
        const { project, session } = apx;
        stop.onCancellationRequested(() => run("apx.cancel", { project, session }));
        return chosen;
      }),
    );
  } finally {
    command?.dispose();
    if (shown) {
      void run("apx.ui.follow"); // Reading a long change has paused its view.
    }
  }
}

function run(command: string, args?: object): Promise<unknown> {
  return reporting(() => vscode.commands.executeCommand(command, args));
}
