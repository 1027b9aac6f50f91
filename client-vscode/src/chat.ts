// `@apx` in the chat panel: the editor's own model, with the project's log as its memory.

import { createHash, randomUUID } from "node:crypto";
import * as vscode from "vscode";

import { answer, Place } from "./answering";
import { explain, isCancellation } from "./dialogs";
import { currentProject } from "./project";
import { Message, NoteArguments } from "./protocol";
import { Server } from "./server";
import { counted, when } from "./text";
import { VIEW } from "./uris";

const SHOWN = 10;
const MAX_ATTACHED = 20_000;
const OPENINGS = "chatOpenings";
const MOST_OPENINGS = 20;

export function joinChat(server: Server, memory: vscode.Memento): vscode.Disposable {
  const participant = vscode.chat.createChatParticipant(
    "apx.participant",
    async (request, { history }, stream, token) => {
      let place: Place | undefined;
      try {
        place = await placeOf(request, history, memory);
        await (request.command
          ? list(server, request, place.project, stream)
          : reply(server, request, place, stream, token));
        return { metadata: place };
      } catch (error) {
        const errorDetails = isCancellation(error) ? undefined : { message: explain(error) };
        return { metadata: place, errorDetails };
      }
    },
  );
  participant.iconPath = new vscode.ThemeIcon("comment-discussion");
  return participant;
}

/** VS Code keeps no result of a turn that was cut short, so a chat is also known by its opening. */
async function placeOf(
  request: vscode.ChatRequest,
  history: vscode.ChatContext["history"],
  memory: vscode.Memento,
): Promise<Place> {
  const told = history
    .map((turn) => (turn instanceof vscode.ChatResponseTurn ? turn.result.metadata : undefined))
    .findLast((metadata) => metadata?.session) as Place | undefined;
  if (told) {
    return told;
  }
  const first = history.find((turn) => turn instanceof vscode.ChatRequestTurn);
  const opening = createHash("sha256")
    .update((first ?? request).prompt)
    .digest("hex");
  const recent = memory.get<[string, Place][]>(OPENINGS, []);
  let place = first && recent.findLast(([known]) => known === opening)?.[1];
  if (!place) {
    place = { project: await currentProject(), session: randomUUID() };
    void memory.update(OPENINGS, [...recent, [opening, place]].slice(-MOST_OPENINGS));
  }
  return place;
}

async function reply(
  server: Server,
  { prompt, model, references }: vscode.ChatRequest,
  place: Place,
  stream: vscode.ChatResponseStream,
  token: vscode.CancellationToken,
): Promise<void> {
  const show = (text: string) => stream.markdown(text);
  const question = { prompt, model, attached: await attached(references), show };
  const message = await answer(server, place, question, token);
  const title = prompt.trim().split("\n")[0]?.slice(0, 80);
  const note: NoteArguments = { project: place.project, message, title };
  stream.button({ title: "Save as project note", command: "apx.saveNote", arguments: [note] });
}

/** The files and selections that the user attached to the request. */
async function attached(references: readonly vscode.ChatPromptReference[]): Promise<string[]> {
  const texts = [];
  for (const { value } of references) {
    const { uri, range } =
      value instanceof vscode.Location ? value : { uri: value, range: undefined };
    // The open editor is attached unasked, and a view holds tool output and unmasked secrets.
    if (uri instanceof vscode.Uri && uri.scheme !== VIEW) {
      // A folder or an image has no text to give.
      const document = await vscode.workspace
        .openTextDocument(uri)
        .then(undefined, () => undefined);
      const text = document?.getText(range).slice(0, MAX_ATTACHED);
      texts.push(text ? `From ${vscode.workspace.asRelativePath(uri)}:\n\n${text}` : "");
    }
  }
  return texts;
}

async function list(
  server: Server,
  { command, prompt }: vscode.ChatRequest,
  project: string,
  stream: vscode.ChatResponseStream,
): Promise<void> {
  const words = prompt.trim();
  const brief = { limit: SHOWN, view: false };
  if (command === "search") {
    const args = { project, query: words };
    const { messages, excerpts } = await server.call("apx.search", { ...args, ...brief });
    stream.markdown(listing(project, messages, excerpts, words));
    stream.button({ title: "Open in a view", command: "apx.search", arguments: [args] });
  } else {
    const args = { project, channel: words || undefined };
    const { messages } = await server.call("apx.tail", { ...args, ...brief });
    stream.markdown(listing(project, messages, []));
    stream.button({ title: "Follow", command: "apx.tail", arguments: [{ ...args, follow: true }] });
  }
}

function listing(
  project: string,
  messages: Message[],
  excerpts: string[],
  query?: string,
): vscode.MarkdownString {
  const page = new vscode.MarkdownString(
    messages.length ? `${counted(messages.length, "message")}:\n` : "No messages found.",
  );
  page.isTrusted = { enabledCommands: ["apx.chat"] };
  messages.forEach((message, at) => {
    const target = encodeURIComponent(JSON.stringify([{ project, around: message.id, query }]));
    const words = (excerpts[at] ?? message.body).slice(0, 200);
    page.appendMarkdown(
      `\n- [${literal(message.type === "user" ? "You" : message.author)}](<command:apx.chat?${target}>)`,
    );
    page.appendMarkdown(` · ${literal(message.channel)} · ${when(message.ts)}: ${literal(words)}`);
  });
  return page;
}

/** Unlike `appendText`, this leaves spaces breakable. */
function literal(text: string): string {
  return text.replace(/\s+/g, " ").replace(/[!-/:-@[-`{-~]/g, "\\$&");
}
