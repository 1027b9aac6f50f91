// The sidebar's trees of conversations, agent-to-agent threads and notes.

import * as vscode from "vscode";

import { explain, registerCommand } from "./dialogs";
import { sessionName, sessionTotals } from "./pickers";
import { folderName } from "./project";
import { forgot, importing, logChanged, Note, Session } from "./protocol";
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
  const sessions = async (project: string, filters: object) =>
    (await server.call("apx.sessions", { project, view: false, ...filters })).sessions;

  const lists: Record<string, (project: string) => Promise<Row[]>> = {
    async conversations(project) {
      const limit = limits.get(project) ?? LIMIT;
      const own = await sessions(project, { limit, subagents: false });
      const isAll = own.length < limit;
      const since = isAll ? undefined : own.map(({ started }) => started).sort()[0];
      const subagents = await sessions(project, { subagents: true, since, limit: 20 * limit });
      const listed = [...own.filter(({ thread }) => !thread), ...subagents];
      const ids = new Set<string | null>(listed.map(({ id }) => id));
      const rows = listed
        .filter((each) => !ids.has(each.parent) && (isAll || own.includes(each)))
        .map((session) => sessionRow(project, session, listed));
      // The view has no rows while they are on their way, either.
      void vscode.commands.executeCommand("setContext", "apx.listed", !importsRunning.size);
      return isAll ? rows : [...rows, olderRow(project)];
    },
    async threads(project) {
      const all = await sessions(project, { channel: "a2a", subagents: false, limit: LIMIT });
      return all.filter(({ thread }) => thread).map((session) => sessionRow(project, session, []));
    },
    async notes(project) {
      return (await server.call("apx.notes", { project, view: false })).notes.map((note) =>
        noteRow(project, note),
      );
    },
  };

  const roots = (list: (project: string) => Promise<Row[]>) => {
    if (isCleared) {
      return [{ label: "Reading…", iconPath: new vscode.ThemeIcon("loading~spin") }];
    }
    return server.state === "running" ? byFolder(list) : [];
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

function sessionRow(project: string, session: Session, all: Session[]): Row {
  const children = all
    .filter(({ parent }) => parent === session.id)
    .map((child) => sessionRow(project, child, all));
  const agents = session.agents.join(", ");
  const { Collapsed, None } = vscode.TreeItemCollapsibleState;
  return {
    id: `${project} ${session.id}`,
    key: session.last_message,
    label: sessionName(session),
    description: [!session.thread && agents, when(session.last)].filter(Boolean).join(" · "),
    tooltip: `${session.title}\n${agents} · ${session.channel}\n${sessionTotals(session)}`,
    iconPath: new vscode.ThemeIcon(SESSION_ICONS[session.channel] ?? "comment-discussion"),
    collapsibleState: children.length ? Collapsed : None,
    contextValue: "apx.conversation",
    command: { title: "Open", command: "apx.ui.chat", arguments: [{ project, session }] },
    project,
    session,
    children,
  };
}

function olderRow(project: string): Row {
  const command = { title: "List", command: "apx.older", arguments: [project] };
  return { label: "Older conversations…", iconPath: new vscode.ThemeIcon("history"), command };
}

function noteRow(project: string, note: Note): Row {
  const { title, kind, ts, body, message, path, line, status } = note;
  const stands = status === "standing";
  const gone = note.missing?.length && `gone: ${note.missing.join(", ")}`;
  const place = [vscode.Uri.file(path), { selection: new vscode.Range(line, 0, line, 0) }];
  return {
    label: title || body.trim().replace(/\s+/g, " ").slice(0, 80),
    key: `${path} ${line}`,
    contextValue: `${message ? "apx.sourcedNote" : "apx.note"}${stands ? " standing" : ""}`,
    project,
    source: message ?? undefined,
    description: [stands ? gone : status, kind, when(ts)].filter(Boolean).join(" · "),
    tooltip: body.slice(0, 1000),
    iconPath: new vscode.ThemeIcon(stands ? (NOTE_ICONS[kind ?? ""] ?? "bookmark") : "archive"),
    note,
    command: { title: "Open", command: "vscode.open", arguments: place },
  };
}
