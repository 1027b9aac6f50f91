// One turn with the editor's own model. However it ends, it is logged at once.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

import { cancellationOf, explain, waitingFor } from "./dialogs";
import { Server } from "./server";

export interface Place {
  project: string;
  session: string;
}

export interface Question {
  prompt: string;
  model: vscode.LanguageModelChat;
  attached: string[];
  show: (text: string) => void;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const underway = new Map<vscode.CancellationTokenSource, Promise<unknown>>();

/** Before the window closes, so that what has come is kept. */
export async function stopAnswering(): Promise<void> {
  const turns = [...underway];
  turns.forEach(([stop]) => stop.cancel());
  await Promise.allSettled(turns.map(([, turn]) => turn));
}

/** Gives the id of the reply. */
export async function answer(
  server: Server,
  place: Place,
  question: Question,
  token: vscode.CancellationToken,
): Promise<string | undefined> {
  const stop = new vscode.CancellationTokenSource();
  void cancellationOf(token).then(() => stop.cancel());
  // The chat's own button hides whenever its input holds text, as it does with `@apx`.
  const turn = waitingFor("@apx", (clicked) => {
    void cancellationOf(clicked).then(() => stop.cancel());
    return conduct(server, place, question, stop);
  });
  underway.set(stop, turn);
  try {
    return await turn;
  } finally {
    underway.delete(stop);
  }
}

async function conduct(
  server: Server,
  place: Place,
  { prompt, model, attached, show }: Question,
  stop: vscode.CancellationTokenSource,
): Promise<string | undefined> {
  const context = await server.call("apx.context", { ...place, prompt });
  const { system, history, recalled, timeout } = context;
  const turn = { ...place, agent: "apx", model: model.id, key: randomUUID() };
  const [message] = (await server.call("apx.log", { ...turn, prompt })).ids;
  // While this request is open the server can stop the turn, and ends it if the window is lost.
  const logged = new vscode.CancellationTokenSource();
  const attended = server.call("apx.attend", { project: place.project, message }, logged.token);

  let reply = "";
  let silence: NodeJS.Timeout | undefined;
  const timedOut = new Promise((_, reject) => {
    const next = "Try again, or raise timeout_seconds under [model] (APX: Open the Settings File).";
    const error = new Error(`Timed out: ${model.name} sent nothing for ${timeout} s. ${next}`);
    silence = setTimeout(() => reject(error), Math.min(timeout * 1000, LONGEST_TIMER_MS));
  });
  const listen = async () => {
    const say = vscode.LanguageModelChatMessage;
    const messages = [
      ...[system, ...attached].filter(Boolean).map((text) => say.User(text)),
      ...history.map(({ role, content }) =>
        say[role === "assistant" ? "Assistant" : "User"](content),
      ),
      say.User(prompt),
    ];
    for await (const part of (await model.sendRequest(messages, {}, stop.token)).stream) {
      if (stop.token.isCancellationRequested) {
        return;
      }
      silence?.refresh();
      if (part instanceof vscode.LanguageModelTextPart) {
        reply += part.value;
        show(part.value);
      }
    }
    if (!reply.trim()) {
      throw new Error(`${model.name} gave an empty answer. Try again, or pick another model.`);
    }
  };
  const finish = (outcome: object) =>
    server
      .call("apx.log", { ...turn, reply, recalled, trace: [], ...outcome })
      .finally(() => logged.cancel());

  try {
    // A silent model may take no notice of the token.
    const stopped = [cancellationOf(stop.token), attended.then(() => stop.cancel())];
    await Promise.race([listen(), timedOut, ...stopped]).finally(() => clearTimeout(silence));
    if (stop.token.isCancellationRequested) {
      throw new vscode.CancellationError();
    }
  } catch (error) {
    const cancelled = stop.token.isCancellationRequested;
    stop.cancel();
    await finish(cancelled ? { status: "cancelled" } : { status: "failed", error: explain(error) });
    throw cancelled ? new vscode.CancellationError() : error;
  }
  return (await finish({})).ids.at(-1);
}
