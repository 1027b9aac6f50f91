// Recall by a question, as you type.

import * as vscode from "vscode";

import { reporting, tell } from "./dialogs";
import { Found, showFinder } from "./finder";
import { openNote } from "./notes";
import { hitItem, item } from "./pickers";
import { currentProject, inProject } from "./project";
import { Server } from "./server";
import { label } from "./text";

export async function recall(server: Server, chosenProject?: string, question = ""): Promise<void> {
  await server.ready();
  const project = chosenProject ?? (await currentProject());
  let offered = false;
  const picker = vscode.window.createQuickPick<Found>();
  picker.title = inProject("Recall, best first", project);
  picker.placeholder = "A question, such as: why did we stop caching prices?";
  picker.value = question;
  showFinder(picker, async (query, token) => {
    if (!query.trim()) {
      return [];
    }
    const found = await server.call(
      "apx.recall",
      { project, query, rows: true, view: false },
      token,
    );
    if (found.offerMeaning && !offered) {
      offered = true;
      void reporting(() => setupMeaning(server));
    }
    const items = found.rows.map((row) =>
      "note" in row
        ? { ...item(row), label: `$(bookmark) ${label(row.label)}`, open: () => openNote(row.note) }
        : hitItem(server, project, row),
    );
    const view = {
      label: items.length
        ? "$(list-flat) Open these passages in a view"
        : "$(info) No note or message bears on that",
      detail: found.notice ? label(found.notice) : undefined,
      open: () => server.call("apx.recall", { project, query }),
    };
    return [...items, view];
  });
}

export async function setupMeaning(server: Server): Promise<void> {
  const { report } = await server.call("apx.setupMeaning", { project: await currentProject() });
  tell(report.join(" "));
}
