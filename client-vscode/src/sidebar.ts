// The sidebar's trees of conversations, agent-to-agent threads and notes.

import * as vscode from "vscode";

import { explain, registerCommand } from "./dialogs";
import { folderName } from "./uris";
import { forgot, importing, logChanged, Note, NoteRow, Session, SessionRow } from "./protocol";
import { Server } from "./server";
import { when } from "./text";

const LIMIT = 100;
const REFRESH_MS = 300;
const SESSION_ICONS: Record<string, string> = {
  runtime: "tools",
  exec: "comment",
  a2a: "arrow-swap",
  subagent: "type-hierarchy-sub",
};
const NOTE_ICONS: Record<string, string> = {
  decision: "law",
  finding: "lightbulb",
  constraint: "lock",
  "follow-up": "checklist",
};

interface Row extends vscode.TreeItem {
  project?: string;
  session?: Session;
  note?: Note;
  /** The message that a note came from. */
  source?: string;
  /** The same in every folder that shares its project. */
  key?: string;
  children?: Row[];
}

export function showSidebar(server: Server): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  let timer: NodeJS.Timeout | undefined;
  let isCleared = false;
  const refresh = () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      isCleared = false;
      changed.fire();
    }, REFRESH_MS);
  };
  server.on(logChanged, refresh);
  // The new rows may take a while, since the index is gone.
  server.on(forgot, () => {
    isCleared = true;
    changed.fire();
    clearTimeout(timer);
    timer = undefined;
    refresh();
  });

  const importsRunning = new Set<string>();
  server.onDidChangeState((state) => {
    if (state !== "running") {
      importsRunning.clear();
    }
    changed.fire();
  });
  server.on(importing, ({ root, active }) => {
    if (active) {
      importsRunning.add(root);
    } else if (importsRunning.delete(root)) {
      refresh();
    }
  });

  const limits = new Map<string, number>();
  // Nobody asked for these, so the server is to show no notice about them.
  const sessions = (project: string, filters: object) =>
    server.rows("apx.sessions", { project, show: false, ...filters });

  const lists: Record<string, (project: string) => Promise<Row[]>> = {
    async conversations(project) {
      const limit = limits.get(project) ?? LIMIT;
      const own = await sessions(project, { limit, subagents: false });
      const isAll = own.length < limit;
      const since = isAll ? undefined : own.map(({ session }) => session.started).sort()[0];
      const subagents = await sessions(project, { subagents: true, since, limit: 20 * limit });
      const listed = [...own.filter(({ session }) => !session.thread), ...subagents];
      const ids = new Set<string | null>(listed.map(({ session }) => session.id));
      const rows = listed
        .filter((each) => !ids.has(each.session.parent) && (isAll || own.includes(each)))
        .map((row) => sessionRow(project, row, listed));
      return isAll ? rows : [...rows, olderRow(project)];
    },
    async threads(project) {
      const all = await sessions(project, { channel: "a2a", subagents: false, limit: LIMIT });
      return all.filter(({ session }) => session.thread).map((row) => sessionRow(project, row, []));
    },
    async notes(project) {
      return (await server.rows("apx.notes", { project })).map((row) => noteRow(project, row));
    },
  };

  const roots = async (list: (project: string) => Promise<Row[]>) => {
    if (isCleared) {
      return [{ label: "Reading…", iconPath: new vscode.ThemeIcon("loading~spin") }];
    }
    const isComplete = server.state === "running" && !importsRunning.size;
    const rows = server.state === "running" ? await byFolder(list) : [];
    if (list === lists.conversations) {
      // The view has no rows while they are on their way, either.
      const isEmpty = isComplete && !importsRunning.size && !rows.length;
      void vscode.commands.executeCommand("setContext", "apx.nothingLogged", isEmpty);
    }
    return rows;
  };

  return vscode.Disposable.from(
    registerCommand("apx.ui.refresh", refresh),
    registerCommand("apx.older", (project: string) => {
      limits.set(project, 3 * (limits.get(project) ?? LIMIT));
      changed.fire();
    }),
    registerCommand("apx.ui.noteSource", ({ project, source }: Row) =>
      server.call("apx.chat", { project, around: source }),
    ),
    vscode.workspace.onDidChangeWorkspaceFolders(refresh),
    ...Object.entries(lists).map(([name, list]) =>
      vscode.window.registerTreeDataProvider<Row>(`apx.${name}`, {
        onDidChangeTreeData: changed.event,
        getTreeItem: (row) => row,
        getChildren: (row) => row?.children ?? roots(list),
      }),
    ),
  );
}

async function byFolder(list: (project: string) => Promise<Row[]>): Promise<Row[]> {
  const folders = await Promise.all(
    (vscode.workspace.workspaceFolders ?? []).map(async (folder) => ({
      id: folder.uri.toString(),
      label: folderName(folder),
      iconPath: new vscode.ThemeIcon("root-folder"),
      collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
      children: await list(folder.uri.toString()).catch((error): Row[] => [
        { label: explain(error), iconPath: new vscode.ThemeIcon("warning") },
      ]),
    })),
  );
  const listed = new Set<string | undefined>();
  for (const folder of folders) {
    const fresh = folder.children.filter(({ key }) => !key || !listed.has(key));
    const isRepeat = fresh.length < folder.children.length && !fresh.some(({ key }) => key);
    folder.children = isRepeat ? [] : fresh;
    fresh.forEach(({ key }) => listed.add(key));
  }
  return folders.length === 1
    ? folders.flatMap(({ children }) => children)
    : folders.filter(({ children }) => children.length);
}

function sessionRow(project: string, row: SessionRow, all: SessionRow[]): Row {
  const { session, label, detail } = row;
  const children = all
    .filter((each) => each.session.parent === session.id)
    .map((child) => sessionRow(project, child, all));
  const agents = session.agents.join(", ");
  const { Collapsed, None } = vscode.TreeItemCollapsibleState;
  return {
    id: `${project} ${session.id}`,
    key: session.last_message,
    label,
    description: [!session.thread && agents, when(session.last)].filter(Boolean).join(" · "),
    tooltip: `${label}\n${detail}`,
    iconPath: new vscode.ThemeIcon(SESSION_ICONS[session.channel] ?? "comment-discussion"),
    collapsibleState: children.length ? Collapsed : None,
    contextValue: "apx.conversation",
    command: { title: "Open", command: "apx.ui.chat", arguments: [{ project, ...row }] },
    project,
    session,
    children,
  };
}

function olderRow(project: string): Row {
  const command = { title: "List", command: "apx.older", arguments: [project] };
  return { label: "Older conversations…", iconPath: new vscode.ThemeIcon("history"), command };
}

function noteRow(project: string, { note, label, detail }: NoteRow): Row {
  const { kind, body, message, path, line, status } = note;
  const stands = status === "standing";
  const place = [vscode.Uri.file(path), { selection: new vscode.Range(line, 0, line, 0) }];
  return {
    label,
    key: `${path} ${line}`,
    contextValue: `${message ? "apx.sourcedNote" : "apx.note"}${stands ? " standing" : ""}`,
    project,
    source: message ?? undefined,
    description: detail,
    tooltip: body.slice(0, 1000),
    iconPath: new vscode.ThemeIcon(stands ? (NOTE_ICONS[kind ?? ""] ?? "bookmark") : "archive"),
    note,
    command: { title: "Open", command: "vscode.open", arguments: place },
  };
}
