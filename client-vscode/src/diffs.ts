// What a step, a turn or a conversation changed, in the diff editor.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

import { forgot } from "./protocol";
import { Server } from "./server";
import { linkless } from "./text";

const SIDE = "apx-diff";
const REMEMBERED_SIDES = 2000;

export class Diffs {
  private readonly sides = new Map<string, string>();

  constructor(private readonly server: Server) {}

  register(): vscode.Disposable {
    this.server.on(forgot, () => void this.closeAll());
    return vscode.workspace.registerTextDocumentContentProvider(SIDE, {
      provideTextDocumentContent: ({ query }) =>
        this.sides.get(query) ?? "This diff is gone. Open it again.",
    });
  }

  async open(args: object): Promise<void> {
    const diff = await this.server.call("apx.diff", { ...args, sides: true, view: false });
    const files = diff.files.map(({ path, before, after }) => {
      const right = this.side(path, after);
      return [right, this.side(path, before), right] as const;
    });
    const title = diff.incomplete.length ? `${diff.title} (incomplete)` : diff.title;
    const [only, ...others] = files;
    if (only && others.length) {
      await vscode.commands.executeCommand("vscode.changes", title, files);
    } else if (only) {
      const name = only[0].path.split("/").at(-1);
      await vscode.commands.executeCommand("vscode.diff", only[1], only[2], `${name} · ${title}`);
    }
    const notices = [
      ...(only ? [] : ["No edit is recorded."]),
      ...diff.incomplete.slice(0, 3).map((gap) => `Incomplete: ${gap.slice(0, 200)}.`),
      ...new Set(diff.files.flatMap(({ remarks }) => remarks)),
    ];
    if (notices.length) {
      void vscode.window.showInformationMessage(linkless(notices.join(" ")));
    }
  }

  private async closeAll(): Promise<void> {
    this.sides.clear();
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const ours = tabs.filter(({ input }) => {
      // The editor for several files has no published type.
      const diff = input as { modified?: vscode.Uri; textDiffs?: { modified: vscode.Uri }[] };
      return (diff?.textDiffs?.[0] ?? diff)?.modified?.scheme === SIDE;
    });
    await vscode.window.tabGroups.close(ours, true);
  }

  /** Named as the file is, which gives it the file's language. */
  private side(path: string, text: string): vscode.Uri {
    const query = randomUUID();
    this.sides.set(query, text);
    for (const old of [...this.sides.keys()].slice(0, -REMEMBERED_SIDES)) {
      this.sides.delete(old);
    }
    return vscode.Uri.from({ scheme: SIDE, path: `/${path.replace(/^\/+/, "")}`, query });
  }
}
