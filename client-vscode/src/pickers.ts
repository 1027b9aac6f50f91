// Choosing a channel, a conversation or a message.

import * as vscode from "vscode";

import { pick } from "./dialogs";
import { messageAt } from "./folding";
import { askForProject, currentProject, hasSeveralFolders, inProject } from "./project";
import { Message, PickerRow, Session } from "./protocol";
import { Server } from "./server";
import { counted, label, when } from "./text";
import { VIEW } from "./uris";

export interface Conversation {
  project: string;
  session: Session;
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

export function sessionName(session: Session): string {
  return session.thread?.replace("~", " ⇄ ") ?? (session.title || "Untitled");
}

export function sessionTotals({ turns, actions, failed_actions }: Session): string {
  const totals = [counted(turns, "turn"), actions && counted(actions, "action")];
  return [...totals, failed_actions && `${failed_actions} failed`].filter(Boolean).join(", ");
}

/** `clicked` is whatever VS Code passed to the command: a sidebar row, something else, or nothing. */
export async function pickConversation(
  server: Server,
  title: string,
  clicked?: Partial<Conversation>,
  channel?: string,
): Promise<Conversation> {
  if (clicked?.project && clicked.session) {
    return { project: clicked.project, session: clicked.session };
  }
  const project = await currentProject();
  const query = { project, channel, limit: 500, subagents: false, view: false };
  const { sessions } = await server.call("apx.sessions", query);
  if (!sessions.length) {
    throw new Error(`This project has no ${channel ?? "logged"} conversation yet.`);
  }
  const items = sessions.map((session) => ({
    label: label(sessionName(session)),
    description: label(`${session.agents.join(", ")} · ${when(session.last)}`),
    detail: label(telling(session.channel, sessionTotals(session))),
    session,
  }));
  return { project, session: (await pick(inProject(title, project), items)).session };
}

/** Nearly every row is on the runtime channel, so that label tells nothing. */
function telling(...facts: string[]): string {
  return facts.filter((fact) => fact && fact !== "runtime").join(" · ");
}

export function speaker({ type, author }: Message): string {
  return type === "user" ? "You" : author;
}

export function hitItems(server: Server, project: string, rows: PickerRow[]) {
  return rows.map((row) => ({
    label: label(row.label),
    detail: label(row.detail),
    open: () => server.call(row.command, { project, ...row.arguments }),
  }));
}

function messageItem(message: Message) {
  const description = label(telling(speaker(message), message.channel, when(message.ts)));
  return { label: label(message.body) || "(no words)", detail: description, id: message.id };
}

export function messageAtCursor(): string | undefined {
  const editor = vscode.window.activeTextEditor;
  const inView = editor?.document.uri.scheme === VIEW;
  return inView ? messageAt(editor.document, editor.selection.active.line) : undefined;
}

export async function pickReplyWithActions(server: Server, project: string): Promise<string> {
  const { messages } = await server.call("apx.tail", { project, limit: 200, view: false });
  const replies = messages.filter(({ trace }) => trace?.length).reverse();
  if (!replies.length) {
    throw new Error("No recent reply has actions.");
  }
  const items = replies.map((reply) => messageItem(reply));
  return (await pick(inProject("Show the actions of which reply?", project), items)).id;
}
