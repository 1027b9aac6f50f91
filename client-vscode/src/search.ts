// Search as you type, and recall by a question.

import * as vscode from "vscode";

import { explain, input, isCancellation, pick, reporting, tell } from "./dialogs";
import { openNote } from "./notes";
import { messageItem } from "./pickers";
import { askForProject, currentProject, hasSeveralFolders, inProject } from "./project";
import { Server } from "./server";
import { label } from "./text";

/** A hit has an `id`. A row with `query` or `limit` searches again, and any other opens a view. */
type Item = vscode.QuickPickItem & { id?: string; query?: string; limit?: number };

const FIRST_HITS = 50;

export async function search(server: Server, chosenProject?: string): Promise<void> {
  await server.ready();
  const project = chosenProject ?? (await currentProject());
  const picker = vscode.window.createQuickPick<Item>();
  let latest = new vscode.CancellationTokenSource();
  let limit = FIRST_HITS;

  const find = async (query: string, token: vscode.CancellationToken): Promise<Item[]> => {
    const { messages, excerpts, next, hints } = await server.call(
      "apx.search",
      { project, query, limit, hints: true, view: false },
      token,
    );
    const hits = messages.map((message, at) => messageItem(message, excerpts[at]));
    if (!hits.length) {
      const ways = hints.map(({ text, query }) => ({ label: `$(search) ${label(text)}`, query }));
      return [{ label: "$(info) No message matches" }, ...ways];
    }
    const more = next ? [{ label: "$(ellipsis) Show more hits", limit: limit * 3 }] : [];
    return [...hits, ...more, { label: "$(list-flat) Open these hits in a view" }];
  };

  const update = async (query: string, shown = 0) => {
    latest.cancel();
    const { token } = (latest = new vscode.CancellationTokenSource());
    picker.busy = true;
    const items = await find(query, token).catch((error: unknown): Item[] =>
      isCancellation(error) ? [] : [{ label: `$(warning) ${label(explain(error))}` }],
    );
    if (!token.isCancellationRequested) {
      // The server has done the matching, with filters and accents that VS Code's own would miss.
      picker.items = items.map((item) => ({ ...item, alwaysShow: true }));
      if (shown) {
        picker.activeItems = picker.items.slice(shown, shown + 1);
      }
      picker.busy = false;
    }
  };

  picker.title = inProject("Search messages", project);
  picker.placeholder = 'Words, "a phrase", agent:, file:, tool:, since:3d, is:failed, in:tools';
  picker.buttons = hasSeveralFolders()
    ? [{ iconPath: new vscode.ThemeIcon("root-folder"), tooltip: "Search another project" }]
    : [];
  // Keeps hits newest first. VS Code honours this property, though its typings leave it out.
  Object.assign(picker, { sortByLabel: false });
  let updated = update("");
  picker.onDidChangeValue((query) => {
    limit = FIRST_HITS;
    updated = update(query);
  });
  picker.onDidTriggerButton(() => reporting(async () => search(server, await askForProject())));
  picker.onDidAccept(async () => {
    // Enter may come before the hits for the last letters do.
    const chosen = picker.busy
      ? await updated.then(() => picker.items[0])
      : picker.selectedItems[0];
    const query = picker.value;
    if (chosen?.limit || chosen?.query !== undefined) {
      const shown = chosen.limit ? limit : 0;
      [limit, picker.value] = [chosen.limit ?? FIRST_HITS, chosen.query ?? query];
      updated = update(picker.value, shown);
      return;
    }
    picker.hide();
    await reporting(() =>
      chosen?.id
        ? server.call("apx.chat", { project, around: chosen.id, query })
        : server.call("apx.search", { project, query, limit }),
    );
  });
  picker.onDidHide(() => {
    latest.cancel();
    picker.dispose();
  });
  picker.show();
}

export async function recall(server: Server): Promise<void> {
  const project = await currentProject();
  const query = await input("Recall", "A question, to find the notes and messages that bear on it");
  const { notes, messages } = await server.call("apx.recall", { project, query });
  const items = [
    ...notes.map((note) => ({
      label: `$(bookmark) ${label(note.title)}`,
      detail: label(note.body),
      open: () => openNote(note),
    })),
    ...messages.map((message) => ({
      ...messageItem(message),
      open: () => server.call("apx.chat", { project, around: message.id }),
    })),
  ];
  if (items.length) {
    await (await pick("Recalled, best first", items)).open();
  } else {
    tell("No note or message bears on that question.");
  }
}
