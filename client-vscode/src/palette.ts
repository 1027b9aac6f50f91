// The palette's commands that only gather arguments, call the server and report.

import { homedir } from "node:os";
import { join } from "node:path";
import * as vscode from "vscode";

import { answered, input, offer, pick, registerCommand, tell, waitingFor } from "./dialogs";
import {
  Conversation,
  messageAtCursor,
  pickChannel,
  pickConversation,
  pickReplyWithActions,
} from "./pickers";
import { activeEditor, currentProject } from "./project";
import { Results } from "./protocol";
import { recall, setupMeaning } from "./recall";
import { search } from "./search";
import { Server } from "./server";
import { counted, fileName } from "./text";

export function registerPalette(server: Server): vscode.Disposable {
  const call = async <C extends keyof Results>(command: C, args: object = {}) =>
    server.call(command, { project: await currentProject(), ...args });

  const conversation = async (title: string, clicked?: Conversation) => {
    const { project, session } = await pickConversation(server, title, clicked);
    return { project, session: session.id };
  };

  const tellWhatRemains = (report: string[]) => {
    const [summary, files] = [report.slice(0, 2).join(" "), report.slice(3)];
    if (!files.length) {
      return tell(summary);
    }
    report.forEach((line) => server.output.appendLine(line));
    const more = files.length > 1 ? ", and others" : "";
    offer("Warning", `${summary} Still in ${files[0]?.trim()}${more}.`, {
      "List the Files": () => server.output.show(),
    });
  };

  const blame = (line?: number) => {
    const { document } = activeEditor();
    return server.call("apx.fileHistory", {
      project: document.uri.toString(),
      path: document.uri.fsPath,
      ...(line !== undefined && { line: line + 1, text: document.lineAt(line).text }),
    });
  };

  const commands: Record<string, (clicked?: Conversation) => unknown> = {
    search: () => search(server),
    recall: () => recall(server),
    setupMeaning: () => setupMeaning(server),
    sessions: () => call("apx.sessions"),
    notes: () => call("apx.notes"),
    brief: () => call("apx.brief"),
    lessons: () => call("apx.lessons"),
    doctor: () => call("apx.doctor"),
    init: async () => tell((await call("apx.init")).report.join(" ")),
    fileHistory: () => blame(),
    lineHistory: () => blame(activeEditor().selection.active.line),
    restart: () => server.restart(),
    install: () => server.install(),
    output: () => server.output.show(),

    async digest() {
      const { since, scope } = await pick("Digest of", [
        { label: "The last seven days", since: "7d", scope: "project" },
        { label: "Today", since: "today", scope: "project" },
        { label: "The last seven days, in all projects", since: "7d", scope: "all" },
        { label: "Today, in all projects", since: "today", scope: "all" },
      ]);
      await call("apx.digest", { since, scope });
    },

    async tail() {
      const chosen = await pickChannel(server, await currentProject());
      await server.call("apx.tail", { ...chosen, follow: true });
    },

    async chat(clicked) {
      await server.call("apx.chat", await conversation("Open which conversation?", clicked));
    },

    async actions() {
      const project = await currentProject();
      const message = messageAtCursor() ?? (await pickReplyWithActions(server, project));
      await server.call("apx.actions", { project, message });
    },

    async history() {
      const { project, session } = await pickConversation(server, "Which thread?", {}, "a2a");
      const [one, other] = session.thread?.split("~") ?? session.agents;
      const sides = [
        { label: `${one}`, to: one, from: other },
        { label: `${other}`, to: other, from: one },
      ];
      const { from, to } = await pick("As which agent sees it?", sides);
      const { history } = await server.call("apx.history", { project, from, to });
      const content = JSON.stringify(history, undefined, 2);
      await vscode.window.showTextDocument(
        await vscode.workspace.openTextDocument({ language: "json", content }),
      );
    },

    async log() {
      const project = await currentProject();
      const agent = await input("Log a turn (1/3)", "Who answered?");
      const prompt = await input("Log a turn (2/3)", "The prompt");
      const reply = await input("Log a turn (3/3)", "The reply");
      const { channel } = await server.call("apx.log", { project, agent, prompt, reply });
      tell(`Logged the turn on ${channel}.`);
    },

    async link() {
      const title = "Link this folder to its project's log";
      const prompt =
        "Where it lay before, if it has moved and has no .apc/project.json; else nothing";
      const folder = await answered(vscode.window.showInputBox({ title, prompt }));
      tell((await call("apx.link", { folder: folder || undefined })).report.join(" "));
    },

    async merge() {
      const title = "Merge the log of another machine, or a backup";
      const prompt = "The path of its APX home, which is only read";
      const home = await answered(vscode.window.showInputBox({ title, prompt }));
      tell((await call("apx.merge", { home })).report.join(" "));
    },

    async capture() {
      const { turns, warnings } = await call("apx.capture");
      tell(turns ? `Captured ${counted(turns, "new turn")}.` : "There was nothing new to capture.");
      warnings?.forEach((warning) => offer("Warning", warning));
    },

    async captureAll() {
      const { report = [], warnings } = await call("apx.capture", { all: true });
      report.forEach((line) => server.output.appendLine(line));
      offer("Information", `Captured ${report.at(-1)}`, { Details: () => server.output.show() });
      warnings?.forEach((warning) => offer("Warning", warning));
    },

    async compact(clicked) {
      const chosen = await conversation("Summarise which conversation's older speech?", clicked);
      const { message } = await waitingFor("the summary", (token) =>
        server.call("apx.compact", chosen, token),
      );
      if (message) {
        await server.call("apx.chat", { project: chosen.project, around: message.id });
      } else {
        tell("This conversation is too short to need a summary.");
      }
    },

    async export(clicked) {
      const { project, session, label } = await pickConversation(
        server,
        "Export which conversation?",
        clicked,
      );
      const { format, suffix } = await pick("Export, with secrets masked, as", [
        { label: "Markdown", format: "markdown", suffix: "md" },
        { label: "JSON", format: "json", suffix: "json" },
      ]);
      const name = `${fileName(label) || "conversation"}.${suffix}`;
      const defaultUri = vscode.Uri.file(join(homedir(), name));
      const target = await answered(
        vscode.window.showSaveDialog({ defaultUri, title: "Export to" }),
      );
      const { path } = await server.call("apx.export", {
        project,
        session: session.id,
        format,
        path: target.fsPath,
      });
      offer("Information", `Exported to ${path}.`, {
        Open: () => vscode.window.showTextDocument(vscode.Uri.file(path)),
      });
    },

    async forget(clicked) {
      const message = clicked?.session ? undefined : messageAtCursor();
      const scopes = [
        { label: "The message at the cursor", message },
        { label: "A conversation…" },
      ];
      const { report } =
        message && (await pick("Forget what?", scopes)).message
          ? await call("apx.forget", { message })
          : await server.call("apx.forget", await conversation("Forget which one?", clicked));
      tellWhatRemains(report);
    },

    async forgetText() {
      const editor = vscode.window.activeTextEditor;
      const selected = editor?.document.getText(editor.selection);
      const title = "Forget which text, wherever it occurs?";
      const text =
        selected || (await answered(vscode.window.showInputBox({ title, password: true })));
      tellWhatRemains((await call("apx.forget", { text })).report);
    },
  };

  return vscode.Disposable.from(
    ...Object.entries(commands).map(([name, act]) => registerCommand(`apx.ui.${name}`, act)),
  );
}
