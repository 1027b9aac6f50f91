// A picker that asks the server again as you type.

import * as vscode from "vscode";

import { explain, isCancellation, reporting } from "./dialogs";
import { label } from "./text";

/** `open` closes the picker. `refine` changes what is asked, and gives the row to go to. */
export type Found = vscode.QuickPickItem & { open?: () => unknown; refine?: () => number };

/** A slow one may `show` its first rows, which the rest then follow. */
export type Find = (
  text: string,
  token: vscode.CancellationToken,
  show: (first: Found[]) => void,
) => Promise<Found[]>;

export function showFinder(picker: vscode.QuickPick<Found>, find: Find): () => void {
  let latest = new vscode.CancellationTokenSource();
  let outdated = true;

  const update = async (row = 0) => {
    latest.cancel();
    const { token } = (latest = new vscode.CancellationTokenSource());
    picker.busy = outdated = true;
    const show = (items: Found[]) => {
      if (token.isCancellationRequested) {
        return;
      }
      const at = outdated ? row : picker.items.findIndex((each) => each === picker.activeItems[0]);
      // The server has done the matching, with filters and accents that VS Code's own would miss.
      picker.items = items.map((item) => ({ ...item, alwaysShow: true }));
      if (at > 0) {
        picker.activeItems = picker.items.slice(at, at + 1);
      }
      outdated = false;
    };
    show(
      await find(picker.value, token, show).catch((error: unknown): Found[] =>
        isCancellation(error) ? [] : [{ label: `$(warning) ${label(explain(error))}` }],
      ),
    );
    if (!token.isCancellationRequested) {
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
    const chosen = outdated ? await updated.then(() => picker.items[0]) : picker.selectedItems[0];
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
