// A picker that asks the server again as you type.

import * as vscode from "vscode";

import { explain, isCancellation, reporting } from "./dialogs";
import { label } from "./text";

/** `open` closes the picker. `refine` changes what is asked, and gives the row to go to. */
export type Found = vscode.QuickPickItem & { open?: () => unknown; refine?: () => number };

type Find = (text: string, token: vscode.CancellationToken) => Promise<Found[]>;

export function showFinder(picker: vscode.QuickPick<Found>, find: Find): () => void {
  let latest = new vscode.CancellationTokenSource();

  const update = async (row = 0) => {
    latest.cancel();
    const { token } = (latest = new vscode.CancellationTokenSource());
    picker.busy = true;
    const items = await find(picker.value, token).catch((error: unknown): Found[] =>
      isCancellation(error) ? [] : [{ label: `$(warning) ${label(explain(error))}` }],
    );
    if (!token.isCancellationRequested) {
      // The server has done the matching, with filters and accents that VS Code's own would miss.
      picker.items = items.map((item) => ({ ...item, alwaysShow: true }));
      if (row) {
        picker.activeItems = picker.items.slice(row, row + 1);
      }
      picker.busy = false;
    }
  };

  // Keeps the server's order. VS Code honours this property, though its typings leave it out.
  Object.assign(picker, { sortByLabel: false });
  let updated = update();
  const again = () => void (updated = update());
  picker.onDidChangeValue(again);
  picker.onDidAccept(async () => {
    // Enter may come before the hits for the last letters do.
    const chosen = picker.busy
      ? await updated.then(() => picker.items[0])
      : picker.selectedItems[0];
    if (chosen?.refine) {
      updated = update(chosen.refine());
    } else if (chosen?.open) {
      picker.hide();
      await reporting(chosen.open);
    }
  });
  picker.onDidHide(() => {
    latest.cancel();
    picker.dispose();
  });
  picker.show();
  return again;
}
