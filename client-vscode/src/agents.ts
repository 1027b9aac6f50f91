// Asking a model, running a coding agent, and writing from one agent to another.

import * as vscode from "vscode";

import { input, pick, registerCommand } from "./dialogs";
import { Conversation, pickConversation } from "./pickers";
import { activeEditor, currentProject, inProject } from "./project";
import { Selection } from "./protocol";
import { Server } from "./server";
import { label } from "./text";
import { Command, Turns } from "./turns";

interface Choice extends vscode.QuickPickItem {
  command: Command;
  name: string;
  args: { agent?: string; runtime?: string };
}

interface Question {
  project: string;
  selection?: Selection;
}

const MODEL: Choice = {
  label: "$(sparkle) Model",
  description: "one quick call, without tools",
  command: "apx.exec",
  name: "the model",
  args: {},
};

export function registerAgentCommands(server: Server, memory: vscode.Memento): vscode.Disposable {
  const turns = new Turns(server, memory);
  const here = async () => ({ project: await currentProject(), selection: selected() });
  return vscode.Disposable.from(
    registerCommand("apx.ask", (question: Question) => ask(server, turns, question)),
    registerCommand("apx.ui.ask", async () => ask(server, turns, await here())),
    registerCommand("apx.ui.exec", async () => ask(server, turns, await here(), "apx.exec")),
    registerCommand("apx.ui.run", async () => ask(server, turns, await here(), "apx.run")),
    registerCommand("apx.ui.send", async () => send(server, turns, await currentProject())),
    registerCommand("apx.ui.settings", async () => turns.openSettings(await currentProject())),
    registerCommand("apx.ui.continue", async (clicked?: Conversation) =>
      carryOn(
        server,
        turns,
        await pickConversation(server, "Continue which conversation?", clicked),
      ),
    ),
  );
}

function selected(): Selection | undefined {
  if (vscode.window.activeTextEditor?.selection.isEmpty ?? true) {
    return undefined;
  }
  const { document, selection } = activeEditor();
  const text = document.getText(selection);
  const inFile = document.uri.scheme === "file";
  return inFile ? { text, path: document.uri.fsPath, line: selection.start.line + 1 } : { text };
}

async function choices(server: Server, project: string) {
  const { agents, runtimes } = await server.call("apx.agents", { project });
  return {
    agents: agents.map(({ slug, description }): Choice => ({
      label: `$(person) ${label(slug)}`,
      description: label(description || "project agent"),
      command: "apx.exec",
      name: slug,
      args: { agent: slug },
    })),
    runtimes: runtimes
      .filter(({ installed }) => installed && vscode.workspace.isTrusted)
      .map(({ name }): Choice => ({
        label: `$(tools) ${label(name)}`,
        description: "coding agent, with its tools",
        command: "apx.run",
        name,
        args: { runtime: name },
      })),
  };
}

async function ask(
  server: Server,
  turns: Turns,
  question: Question,
  only?: Command,
): Promise<void> {
  const { agents, runtimes } = await choices(server, question.project);
  const all = [MODEL, ...agents, ...runtimes].filter(({ command }) => !only || command === only);
  // With no agent installed, the server's answer says what to install or set.
  const { command, name, args } =
    all.length > 1
      ? await pick("Ask whom?", all)
      : (all[0] ?? { command: "apx.run" as const, name: "a coding agent", args: {} });
  const about = question.selection ? " about the selection" : "";
  const title = inProject(`Ask ${name}${about}`, question.project);
  const prompt = await input(title, "Your question or task", turns.kept);
  await turns.take({ command, name, args: { ...question, ...args, prompt } });
}

async function send(server: Server, turns: Turns, project: string, pair?: string[]): Promise<void> {
  const { agents, runtimes } = await choices(server, project);
  const names = (pair ?? []).map((name) => ({ label: label(name), name }));
  const peers = pair ? names : [...agents, ...runtimes];
  if (!peers.length) {
    throw new Error("There is no agent to write to. Add one to .apc/agents, or install one.");
  }
  const to = (await pick("Send to which agent?", peers)).name;
  const others = peers.filter(({ name }) => name !== to);
  const from =
    others.length > 1
      ? (await pick(`Send to ${to} from which agent?`, others)).name
      : await input(`Send to ${to}`, "The sender's name", others[0]?.name);
  const body = await input(inProject(`${from} → ${to}`, project), "The message");
  await turns.take({ command: "apx.send", name: to, args: { project, from, to, body } });
}

async function carryOn(
  server: Server,
  turns: Turns,
  { project, session }: Conversation,
): Promise<void> {
  if (session.thread) {
    return send(server, turns, project, session.thread.split("~"));
  }
  const prompt = await input(`Continue: ${session.title}`, "Your next message");
  const command = session.channel === "runtime" ? "apx.run" : "apx.exec";
  const name = session.agents.join(", ") || "the agent";
  await turns.take({ command, name, args: { project, session: session.id, prompt } });
}
