// Search as you type.

import * as vscode from "vscode";

import { reporting } from "./dialogs";
import { Find, Found, showFinder } from "./finder";
import { hitItem } from "./pickers";
import { askForProject, currentProject, hasSeveralFolders, inProject } from "./project";
import { listFilters } from "./protocol";
import { recall } from "./recall";
import { Server } from "./server";
import { label } from "./text";

const FIRST_HITS = 50;
const REGEX = { iconPath: new vscode.ThemeIcon("regex"), tooltip: "Use a regular expression" };
const PROJECT = {
  iconPath: new vscode.ThemeIcon("root-folder"),
  tooltip: "Search another project",
};

export async function search(
  server: Server,
  chosenProject?: string,
  typed = "",
  regex = false,
): Promise<void> {
  const { terms } = await (await server.ready()).sendRequest(listFilters);
  const project = chosenProject ?? (await currentProject());
  const picker = vscode.window.createQuickPick<Found>();
  let limit = FIRST_HITS;

  const find: Find = async (query, token, show) => {
    const asked = { project, query, limit, regex };
    const open = () => server.call("apx.search", asked);
    const ask = async (early: boolean) => {
      const how = { early, hints: true, rows: true, view: false };
      const found = await server.call("apx.search", { ...asked, ...how }, token);
      return { found, hits: found.rows.map((row) => hitItem(server, project, row)) };
    };
    const first = await ask(true);
    if (first.found.unfinished) {
      show([...first.hits, { label: "$(loading~spin) Older days are still being searched" }]);
    }
    const { found, hits } = first.found.unfinished ? await ask(false) : first;
    if (hits.length) {
      const more = {
        label: "$(ellipsis) Show more hits",
        refine: () => ((limit *= 3), hits.length),
      };
      const view = { label: "$(list-flat) Open these hits in a view", open };
      return [...hits, ...(found.next ? [more] : []), view];
    }
    const ways = found.hints.map((hint) => ({
      label: `$(search) ${label(hint.text)}`,
      ...(hint.scope
        ? { open: () => server.call("apx.search", { ...asked, scope: hint.scope }) }
        : { refine: () => ((picker.value = hint.query), 0) }),
    }));
    const loosely = {
      label: "$(lightbulb) Recall what bears on this; it needs only some of the words",
      open: () => recall(server, project, query),
    };
    const canRecall = query.trim() && !regex;
    return [
      { label: "$(info) No message matches", open },
      ...ways,
      ...(canRecall ? [loosely] : []),
    ];
  };

  const title = () => inProject(`Search messages${regex ? " by regular expression" : ""}`, project);
  picker.title = title();
  picker.value = typed;
  picker.placeholder = `Words, "a phrase", ${terms.join(" ")}`;
  picker.buttons = hasSeveralFolders() ? [REGEX, PROJECT] : [REGEX];
  picker.onDidChangeValue(() => (limit = FIRST_HITS));
  const again = showFinder(picker, find);
  picker.onDidTriggerButton((button) => {
    if (button === PROJECT) {
      const { value } = picker;
      return reporting(async () => search(server, await askForProject(), value, regex));
    }
    regex = !regex;
    picker.title = title();
    return again();
  });
}
