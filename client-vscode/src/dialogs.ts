// Asking and telling the user. A dismissed prompt ends its command by throwing.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import {
  LSPErrorCodes,
  ResponseError,
  ShowMessageParams,
  ShowMessageRequestParams,
} from "vscode-languageclient";

import { label, linkless } from "./text";

const ONE_LINE = 55;

export async function answered<T>(prompt: Thenable<T | undefined>): Promise<T> {
  const answer = await prompt;
  if (answer === undefined) {
    throw new vscode.CancellationError();
  }
  return answer;
}

export function pick<T extends vscode.QuickPickItem>(title: string, items: T[]): Promise<T> {
  const options = { title, matchOnDescription: true, matchOnDetail: true };
  return answered(vscode.window.showQuickPick(items, options));
}

export function input(title: string, prompt: string, value?: string): Promise<string> {
  const validateInput = (text: string) => (text.trim() ? undefined : "Type something first.");
  return answered(
    vscode.window.showInputBox({ title, prompt, value, validateInput, ignoreFocusOut: true }),
  );
}

export function tell(text: string): void {
  offer("Information", text);
}

/** Runs the chosen button's action. It does not wait, as a notification may never be answered. */
export function offer(
  level: "Information" | "Warning" | "Error",
  text: string,
  buttons: Record<string, () => unknown> = {},
): void {
  const titles = Object.keys(buttons);
  if (!titles.length && text.length > ONE_LINE) {
    // Without a button, VS Code cuts the text at one line, and the next step with it.
    titles.push("OK");
  }
  void vscode.window[`show${level}Message`](linkless(text), ...titles).then(
    (choice) => choice && reporting(() => buttons[choice]?.()),
  );
}

/** The server's own progress has its Cancel button hidden behind the status bar. */
export async function waitingFor<T>(
  name: string,
  work: (token: vscode.CancellationToken) => Promise<T>,
) {
  const source = new vscode.CancellationTokenSource();
  const id = `apx.stop.${randomUUID()}`;
  const stop = vscode.commands.registerCommand(id, () => source.cancel());
  // A notification would cover the end of the view, just where the reply appears.
  const item = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  item.text = `$(stop-circle) Stop ${label(name)}`;
  item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
  item.command = id;
  item.show();
  try {
    return await work(source.token);
  } finally {
    vscode.Disposable.from(item, stop, source).dispose();
  }
}

export function cancellationOf(token: vscode.CancellationToken): Promise<void> {
  return new Promise((resolve) => token.onCancellationRequested(() => resolve()));
}

export function isCancellation(error: unknown): boolean {
  return (
    error instanceof vscode.CancellationError ||
    (error instanceof ResponseError && error.code === LSPErrorCodes.RequestCancelled)
  );
}

export function explain(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export async function reporting<T>(act: () => T): Promise<Awaited<T> | undefined> {
  try {
    return await act();
  } catch (error) {
    if (!isCancellation(error)) {
      offer("Error", explain(error));
    }
    return undefined;
  }
}

const registered = new Set<string>();

export function isRegistered(id: string): boolean {
  return registered.has(id);
}

export function registerCommand(id: string, act: (argument: never) => unknown): vscode.Disposable {
  registered.add(id);
  return vscode.commands.registerCommand(id, (argument) => reporting(() => act(argument as never)));
}

export function tellForServer({ type, message }: ShowMessageParams): void {
  const levels = ["Error", "Warning"] as const;
  offer(levels[type - 1] ?? "Information", message);
}

/** Not modal: a key meant for the editor must never grant an agent's request. */
export async function askForServer({ message, actions = [] }: ShowMessageRequestParams) {
  return (await reminding(vscode.window.showWarningMessage(linkless(message), ...actions))) ?? null;
}

export async function reminding<T>(answer: Thenable<T>): Promise<T> {
  // The notification slides away after some seconds, while the server goes on waiting.
  const reminder = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  reminder.text = "$(bell-dot) APX is waiting for your answer";
  reminder.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
  reminder.command = "notifications.showList";
  reminder.show();
  try {
    return await answer;
  } finally {
    reminder.dispose();
  }
}
