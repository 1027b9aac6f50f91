// The server's commands and notifications, as far as this client reads them.

import { NotificationType, RequestType, RequestType0 } from "vscode-languageclient";

export interface Message {
  id: string;
  ts: string;
  channel: string;
  type: string;
  author: string;
  body: string;
  session: string;
}

export interface Session {
  id: string;
  channel: string;
  title: string;
  agents: string[];
  thread: string | null;
  parent: string | null;
  started: string;
  last: string;
  last_message: string;
}

export interface Note {
  id: string;
  status: string;
  title: string;
  ts: string;
  body: string;
  kind: string | null;
  message: string | null;
  path: string;
  line: number;
}

export interface NoteArguments {
  project: string;
  body?: string;
  message?: string;
  title?: string;
  kind?: string;
  replaces?: string;
  redact?: boolean;
  allowSecrets?: boolean;
}

export interface Selection {
  text: string;
  path?: string;
  line?: number;
}

export interface Speech {
  role: string;
  content: string;
}

export interface Logged {
  ids: string[];
  channel: string;
}

export interface Row {
  label: string;
  detail: string;
}

export interface SessionRow extends Row {
  session: Session;
}

export interface NoteRow extends Row {
  note: Note;
}

export interface MessageRow extends Row {
  command: "apx.chat" | "apx.actions";
  arguments: { around: string };
  actions: number;
}

interface View {
  uri: string;
  line: number;
}

interface Report {
  report: string[];
}

export interface Results {
  "apx.log": Logged;
  "apx.tail": View & { messages: Message[]; rows: MessageRow[] };
  "apx.search": View & {
    messages: Message[];
    excerpts: string[];
    rows: MessageRow[];
    next: string | null;
    hints: { text: string; query: string; scope?: string }[];
    unfinished?: boolean;
  };
  "apx.chat": View;
  "apx.actions": View;
  "apx.sessions": View & { rows: SessionRow[] };
  "apx.digest": View;
  "apx.lessons": View;
  "apx.resume": {
    command: string[] | null;
    program: string | null;
    folder: string;
    brief: string | null;
    report: [string, ...string[]];
  };
  "apx.channels": { channels: string[] };
  "apx.history": { history: Speech[] };
  "apx.saveNote": { path: string; line: number };
  "apx.retireNote": { report: string[] };
  "apx.brief": View;
  "apx.notes": View & { rows: NoteRow[] };
  "apx.capture": { turns: number; report?: string[]; warnings?: string[] };
  "apx.exec": View;
  "apx.run": View;
  "apx.send": View;
  "apx.attend": { stop: boolean };
  "apx.settings": { path: string; line: number };
  "apx.agents": {
    agents: { slug: string; name: string; description: string }[];
    runtimes: { name: string; installed: boolean }[];
  };
  "apx.context": { system: string; history: Speech[]; recalled: string[]; timeout: number };
  "apx.recall": View & {
    rows: (NoteRow | MessageRow)[];
    notice: string | null;
    offerMeaning: boolean;
  };
  "apx.setupMeaning": Report;
  "apx.compact": { message: Message | null };
  "apx.fileHistory": View;
  "apx.lines": { lines: { message: string | null }[]; turns: Record<string, { label: string }> };
  "apx.commit": View;
  "apx.diff": {
    title: string;
    files: { path: string; before: string; after: string; remarks: string[] }[];
    incomplete: string[];
  };
  "apx.export": { path: string };
  "apx.init": Report;
  "apx.link": Report;
  "apx.merge": Report;
  "apx.doctor": View & Report;
  "apx.forget": Report;
}

export interface IndexStatus {
  root: string;
  index: "ready" | "building" | "failed";
  percent: number;
}

export const statusChanged = new NotificationType<IndexStatus>("apx/status");
export const logChanged = new NotificationType<{ root: string }>("apx/logChanged");
export const importing = new NotificationType<{ root: string; active: boolean }>("apx/importing");
export const listDecorations = new RequestType<
  { textDocument: { uri: string } },
  Record<string, [number, number, number, number][]> | null,
  void
>("apx/decorations");
export const forgot = new NotificationType<object>("apx/forgot");
export const viewChanged = new NotificationType<{ uri: string }>("apx/viewChanged");
export const listFilters = new RequestType0<
  { terms: string[]; noteKinds: { name: string; description: string }[] },
  void
>("apx/filters");
