// Choosing a channel, a conversation or a message.

import * as vscode from "vscode";

import { pick } from "./dialogs";
import { messageAt } from "./folding";
import { askForProject, currentProject, hasSeveralFolders, inProject } from "./project";
import { MessageRow, Row, SessionRow } from "./protocol";
import { Server } from "./server";
import { label } from "./text";
import { VIEW } from "./uris";

export interface Conversation extends SessionRow {
  project: string;
}

const CHANNELS: Record<string, string> = {
  runtime: "coding agents",
  exec: "quick model calls",
  a2a: "agent to agent",
  subagent: "coding agents' subagents",
};

export async function pickChannel(
  server: Server,
  project: string,
): Promise<{ project: string; channel?: string }> {
  const { channels } = await server.call("apx.channels", { project });
  const items: (vscode.QuickPickItem & { channel?: string })[] = [
    { label: "All channels" },
    ...channels.map((name) => ({ label: label(name), description: CHANNELS[name], channel: name })),
  ];
  const another = { label: "$(root-folder) Another project…" };
  items.push(...(hasSeveralFolders() ? [another] : []));
  const chosen = await pick(inProject("Follow which channel?", project), items);
  return chosen === another
    ? pickChannel(server, await askForProject())
    : { project, channel: chosen.channel };
}

/** `clicked` is whatever VS Code passed to the command: a sidebar row, something else, or nothing. */
export async function pickConversation(
  server: Server,
  title: string,
  clicked?: Partial<Conversation>,
  channel?: string,
): Promise<Conversation> {
  if (clicked?.project && clicked.session) {
    return clicked as Conversation;
  }
  const project = await currentProject();
  const rows = await server.rows("apx.sessions", {
    project,
    channel,
    limit: 500,
    subagents: false,
  });
  if (!rows.length) {
    throw new Error(`This project has no ${channel ?? "logged"} conversation yet.`);
  }
  return { project, ...(await pick(inProject(title, project), rows.map(item))) };
}

export function item<T extends Row>(row: T): T {
  return { ...row, label: label(row.label), detail: label(row.detail) };
}

export function hitItem(server: Server, project: string, row: MessageRow) {
  return { ...item(row), open: () => server.call(row.command, { project, ...row.arguments }) };
}

export function messageAtCursor(): string | undefined {
  const editor = vscode.window.activeTextEditor;
  const inView = editor?.document.uri.scheme === VIEW;
  return inView ? messageAt(editor.document, editor.selection.active.line) : undefined;
}

export async function pickReplyWithActions(server: Server, project: string): Promise<string> {
  const rows = await server.rows("apx.tail", { project, limit: 200 });
  const replies = rows.filter(({ actions }) => actions).reverse();
  if (!replies.length) {
    throw new Error("No recent reply has actions.");
  }
  const title = inProject("Show the actions of which reply?", project);
  return (await pick(title, replies.map(item))).arguments.around;
}
