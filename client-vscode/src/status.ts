// The status-bar item, with the state of the server and of its index.

import * as vscode from "vscode";

import { IndexStatus, statusChanged } from "./protocol";
import { Server, State } from "./server";

const LOOKS: Record<State, [text: string, tooltip: string, command: string]> = {
  starting: ["$(loading~spin) APX", "apx-ls is starting", "output"],
  installing: ["$(loading~spin) APX: installing", "apx-ls is being installed", "output"],
  running: [
    "$(check) APX",
    "apx-ls is running, and the index is ready. Click to search.",
    "search",
  ],
  missing: ["$(cloud-download) APX: not installed", "Click to install apx-ls", "install"],
  stopped: ["$(error) APX: stopped", "Click to restart apx-ls", "restart"],
};
const NO_INDEX = ["$(warning) APX: no index", "Search is complete, but slower.", "output"] as const;

export function showStatus(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  const indexes = new Map<string, IndexStatus>();

  const draw = () => {
    const failed = [...indexes.values()].some(({ index }) => index === "failed");
    const [text, tooltip, command] = failed ? NO_INDEX : LOOKS[server.state];
    const building = [...indexes.values()].find(({ index }) => index === "building");
    item.text = building ? `$(sync~spin) APX: indexing ${Math.floor(building.percent)}%` : text;
    item.tooltip = building
      ? `Indexing ${building.root}. Search is complete, but slower.`
      : tooltip;
    item.command = `apx.ui.${command}`;
    item.backgroundColor =
      server.state === "stopped"
        ? new vscode.ThemeColor("statusBarItem.errorBackground")
        : undefined;
  };

  server.on(statusChanged, (status) => {
    indexes.set(status.root, status);
    draw();
  });
  server.onDidChangeState((state) => {
    if (state !== "running") {
      indexes.clear();
    }
    draw();
  });
  item.name = "APX";
  draw();
  item.show();
  return item;
}
